package awscloud

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// Queue is one of the caller's own queues.
type Queue struct {
	url    string
	client *sqs.Client
}

// Queue returns a client for a queue in the configured Region. Its calls are not paced, since nobody else's quota is at stake.
func (p *Provider) Queue(url string) *Queue { return &Queue{url, sqs.NewFromConfig(p.config)} }

// Send delivers a message after a delay. The SDK leaves out a delay of zero, which would mean the queue's own.
func (q *Queue) Send(ctx context.Context, body string, delay time.Duration) error {
	_, err := q.client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &q.url, MessageBody: aws.String(body), DelaySeconds: max(1, int32(delay.Seconds()))})
	if err != nil {
		return Explain("sqs:SendMessage", err)
	}
	return nil
}
