// Command plan-sweep is the Lambda function that finds a sweep's StackSets and stacks.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
)

func main() {
	lambda.Start(function.New().WithEngine().WithTopic().Plan)
}
