// Command start-detection is the Lambda function that starts a batch's drift detections.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
)

func main() {
	lambda.Start(function.New().WithEngine().Start)
}
