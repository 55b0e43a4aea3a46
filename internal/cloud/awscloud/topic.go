package awscloud

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"driftsweep/internal/cloud"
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

// Subscribers lists the topic's subscriptions.
func (t *Topic) Subscribers(ctx context.Context) ([]cloud.Subscriber, error) {
	pages := sns.NewListSubscriptionsByTopicPaginator(t.client, &sns.ListSubscriptionsByTopicInput{TopicArn: &t.arn})
	return all(ctx, pages, func(out *sns.ListSubscriptionsByTopicOutput) []cloud.Subscriber {
		return convert(out.Subscriptions, func(s types.Subscription) cloud.Subscriber {
			subscriber, arn := cloud.Subscriber{Protocol: aws.ToString(s.Protocol), Endpoint: aws.ToString(s.Endpoint)}, aws.ToString(s.SubscriptionArn)
			// Instead of an ARN, a subscription that gets nothing has "PendingConfirmation" or "Deleted".
			if subscriber.Pending = arn == "PendingConfirmation"; strings.HasPrefix(arn, "arn:") {
				subscriber.ARN = arn
			}
			return subscriber
		})
	})
}

const filterPolicy = "FilterPolicy"

// Filter implements cloud.MailingList.
func (t *Topic) Filter(ctx context.Context, subscription string) (string, error) {
	out, err := plain(t.client.GetSubscriptionAttributes(ctx, &sns.GetSubscriptionAttributesInput{SubscriptionArn: &subscription}))
	if err != nil {
		return "", err
	}
	return out.Attributes[filterPolicy], nil
}

// Subscribe implements cloud.MailingList.
func (t *Topic) Subscribe(ctx context.Context, address, filter string) error {
	_, err := plain(t.client.Subscribe(ctx, &sns.SubscribeInput{
		TopicArn: &t.arn, Protocol: aws.String("email"), Endpoint: &address, Attributes: map[string]string{filterPolicy: filter},
	}))
	return err
}

// SetFilter implements cloud.MailingList.
func (t *Topic) SetFilter(ctx context.Context, subscription, filter string) error {
	_, err := plain(t.client.SetSubscriptionAttributes(ctx, &sns.SetSubscriptionAttributesInput{
		SubscriptionArn: &subscription, AttributeName: aws.String(filterPolicy), AttributeValue: &filter,
	}))
	return err
}

// Unsubscribe implements cloud.MailingList.
func (t *Topic) Unsubscribe(ctx context.Context, subscription string) error {
	_, err := plain(t.client.Unsubscribe(ctx, &sns.UnsubscribeInput{SubscriptionArn: &subscription}))
	return err
}
