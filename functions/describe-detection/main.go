// Command describe-detection is the Lambda function that takes one look at a batch's detections.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
)

func main() {
	lambda.Start(function.New().WithEngine().Describe)
}
