// Command notify-owners is the Lambda function that posts each owner's messages to its Slack and Teams webhooks.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
	"driftsweep/internal/notify/relay"
)

func main() {
	f := function.New().WithStore().WithTopic()
	lambda.Start(relay.Relay{Name: f.Deployment.Name, Parameter: f.SecureString, Publish: f.Publish, Store: f.Engine.Store, Log: f.Log}.Handle)
}
