// Command collect-drifts is the Lambda function that reads a batch's results and, last of all, publishes the summary.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
)

func main() {
	lambda.Start(function.New().WithEngine().WithTopic().WithHub().Collect)
}
