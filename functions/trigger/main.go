// Command trigger is the Lambda function that starts a sweep's execution.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
)

func main() {
	lambda.Start(function.New().WithStateMachine().Trigger)
}
