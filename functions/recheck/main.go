// Command recheck is the Lambda function that checks the resources which CloudTrail's events name.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
)

func main() {
	lambda.Start(function.New().WithEngine().WithTopic().WithHub().Rechecker().Recheck)
}
