// Command watchdog is the Lambda function that cleans up after broken sweeps and notices missing ones.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
)

func main() {
	lambda.Start(function.New().WithEngine().Watch)
}
