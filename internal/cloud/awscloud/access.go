package awscloud

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"driftsweep/internal/cloud"
)

// Access implements cloud.Provider.
func (p *Provider) Access(accountID, region string) cloud.Access {
	return access{endpoint{p, accountID, region}}
}

type access struct{ endpoint }

// noAnswer is for a reply that succeeds and lacks what it must have, which is not the same as having nothing.
func noAnswer(action string) error { return &cloud.Error{Text: action + " gave an empty answer"} }

func required(action string, text *string) (string, error) {
	if aws.ToString(text) == "" {
		return "", noAnswer(action)
	}
	return *text, nil
}

func (a access) BucketPolicy(ctx context.Context, bucket string) (string, error) {
	// A custom endpoint rarely has a host name for each bucket.
	client := s3.NewFromConfig(a.config(), func(o *s3.Options) { o.UsePathStyle = o.BaseEndpoint != nil })
	out, err := plain(client.GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &bucket}))
	switch {
	case err == nil:
		return required("s3:GetBucketPolicy", out.Policy)
	case strings.Contains(err.Error(), "NoSuchBucketPolicy"):
		return "", nil
	}
	return "", err
}

func (a access) QueuePolicy(ctx context.Context, url string) (string, error) {
	// Every queue has an ARN, which tells a queue without a policy from a reply without anything.
	names := []sqstypes.QueueAttributeName{sqstypes.QueueAttributeNamePolicy, sqstypes.QueueAttributeNameQueueArn}
	out, err := plain(sqs.NewFromConfig(a.config()).GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &url, AttributeNames: names}))
	if err != nil {
		return "", err
	}
	if len(out.Attributes) == 0 {
		return "", noAnswer("sqs:GetQueueAttributes")
	}
	return out.Attributes["Policy"], nil
}

func (a access) TopicPolicy(ctx context.Context, arn string) (string, error) {
	out, err := plain(sns.NewFromConfig(a.config()).GetTopicAttributes(ctx, &sns.GetTopicAttributesInput{TopicArn: &arn}))
	if err != nil {
		return "", err
	}
	return required("sns:GetTopicAttributes", aws.String(out.Attributes["Policy"]))
}

func (a access) KeyPolicy(ctx context.Context, keyID string) (string, error) {
	out, err := plain(kms.NewFromConfig(a.config()).GetKeyPolicy(ctx, &kms.GetKeyPolicyInput{KeyId: &keyID, PolicyName: aws.String("default")}))
	if err != nil {
		return "", err
	}
	return required("kms:GetKeyPolicy", out.Policy)
}

func (a access) FunctionPolicy(ctx context.Context, name, qualifier string) (string, error) {
	out, err := plain(lambda.NewFromConfig(a.config()).GetPolicy(ctx, &lambda.GetPolicyInput{FunctionName: &name, Qualifier: optional(qualifier)}))
	if err != nil {
		return "", unlessGone(err)
	}
	return required("lambda:GetPolicy", out.Policy)
}

func (a access) FunctionURL(ctx context.Context, name, qualifier string) (string, error) {
	in := &lambda.GetFunctionUrlConfigInput{FunctionName: &name, Qualifier: optional(qualifier)}
	out, err := plain(lambda.NewFromConfig(a.config()).GetFunctionUrlConfig(ctx, in))
	if err != nil {
		return "", unlessGone(err)
	}
	return required("lambda:GetFunctionUrlConfig", aws.String(string(out.AuthType)))
}

func unlessGone(err error) error {
	if cloud.Is(err, cloud.Gone) {
		return nil
	}
	return err
}
