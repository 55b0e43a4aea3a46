// Command open-report is the Lambda function behind the links in messages. It serves a report's page to whoever has its link.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
)

func main() {
	lambda.Start(function.New().WithStore().Open)
}
