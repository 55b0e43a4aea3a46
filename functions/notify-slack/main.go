// Command notify-slack is the Lambda function that posts the topic's messages to Slack.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"driftsweep/internal/notify/slack"
)

func main() {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	cfg, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Error("load the AWS configuration", "error", err.Error())
		os.Exit(1)
	}
	webhook := secureString(ssm.NewFromConfig(cfg), os.Getenv("SLACK_WEBHOOK_PARAMETER"))
	lambda.Start(slack.Notifier{Webhook: webhook, Log: log}.Handle)
}

func secureString(client *ssm.Client, name string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		if name == "" {
			return "", errors.New("SLACK_WEBHOOK_PARAMETER is not set")
		}
		out, err := client.GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: aws.Bool(true)})
		if err != nil {
			// The name is left out: someone may have put the URL itself there.
			return "", fmt.Errorf("get the parameter that SLACK_WEBHOOK_PARAMETER names: %w", err)
		}
		if out.Parameter == nil {
			return "", errors.New("the parameter that SLACK_WEBHOOK_PARAMETER names has no value")
		}
		return aws.ToString(out.Parameter.Value), nil
	}
}
