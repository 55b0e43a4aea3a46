// Package release tests what holds for the project as a whole: the direction of its imports, the formats
// that users have stored, and that the CLI works once it is installed.
package release
