// Package workflow tests what is deployed: the shipped state machine on moto's Step Functions, calling the
// compiled functions under the Lambda Runtime Interface Emulator, with the environment and the policies of the
// transformed template. The tests need the build tag verify and the tools that make verify installs.
package workflow
