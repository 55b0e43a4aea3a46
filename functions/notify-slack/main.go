// Command notify-slack is the Lambda function that posts the topic's messages to Slack.
package main

import (
	"context"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"driftsweep/internal/lambda/function"
	"driftsweep/internal/notify/slack"
)

func main() {
	f := function.New()
	webhook := func(ctx context.Context) (string, error) {
		return f.SecureString(ctx, os.Getenv("SLACK_WEBHOOK_PARAMETER"))
	}
	lambda.Start(slack.Notifier{Webhook: webhook, Log: f.Log}.Handle)
}
