package awscloud

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"driftsweep/internal/drift"
)

// Topic is an SNS topic, in any Region.
type Topic struct {
	arn    string
	client *sns.Client
}

// Topic checks the ARN and returns a client for it.
func (p *Provider) Topic(arn string) (*Topic, error) {
	parsed, ok := drift.ParseARN(arn)
	if !ok || parsed.Service != "sns" || parsed.Region == "" || parsed.Resource == "" || strings.Contains(parsed.Resource, ":") {
		return nil, fmt.Errorf("%q is not an SNS topic's ARN (arn:aws:sns:REGION:ACCOUNT:NAME)", arn)
	}
	if strings.HasSuffix(arn, ".fifo") {
		return nil, fmt.Errorf("%s is a FIFO topic, which cannot deliver email: use a standard one", parsed.Resource)
	}
	return &Topic{arn: arn, client: sns.NewFromConfig(endpoint{provider: p, region: parsed.Region}.config())}, nil
}

// Publish sends one message whose body is a JSON object with a text for each protocol.
func (t *Topic) Publish(ctx context.Context, subject, body string) error {
	_, err := plain(t.client.Publish(ctx, &sns.PublishInput{
		TopicArn: &t.arn, Subject: optional(subject), Message: &body, MessageStructure: aws.String("json"),
	}))
	return err
}

// PublishWithAttributes sends one text to every protocol, since SNS drops the attributes of any other message.
func (t *Topic) PublishWithAttributes(ctx context.Context, subject, body string, attributes map[string]string) error {
	in := &sns.PublishInput{TopicArn: &t.arn, Subject: optional(subject), Message: &body, MessageAttributes: map[string]types.MessageAttributeValue{}}
	for name, value := range attributes {
		in.MessageAttributes[name] = types.MessageAttributeValue{DataType: aws.String("String"), StringValue: &value}
	}
	_, err := plain(t.client.Publish(ctx, in))
	return err
}

// Subscriber is one of a topic's subscriptions.
type Subscriber struct {
	Protocol, Endpoint string
	Confirmed          bool
}

// Subscribers lists the topic's subscriptions.
func (t *Topic) Subscribers(ctx context.Context) ([]Subscriber, error) {
	pages := sns.NewListSubscriptionsByTopicPaginator(t.client, &sns.ListSubscriptionsByTopicInput{TopicArn: &t.arn})
	return all(ctx, pages, func(out *sns.ListSubscriptionsByTopicOutput) []Subscriber {
		return convert(out.Subscriptions, func(s types.Subscription) Subscriber {
			// Instead of an ARN, a subscription that gets nothing has "PendingConfirmation" or "Deleted".
			return Subscriber{aws.ToString(s.Protocol), aws.ToString(s.Endpoint), strings.HasPrefix(aws.ToString(s.SubscriptionArn), "arn:")}
		})
	})
}
