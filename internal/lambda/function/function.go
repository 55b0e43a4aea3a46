// Package function wires a Lambda function's environment to its AWS clients.
package function

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/lambda/handler"
	"driftsweep/internal/notify"
	"driftsweep/internal/state/store/s3store"
)

// Function is a handler under construction.
type Function struct {
	handler.Handler
	config aws.Config
	cloud  *awscloud.Provider
}

// New reads the environment that the template gives every function. It exits if that is unusable.
func New() *Function {
	f := &Function{}
	f.Log = slog.New(slog.NewJSONHandler(os.Stdout, nil))
	var err error
	f.config, err = config.LoadDefaultConfig(context.Background())
	f.must(err)
	f.cloud = awscloud.New(f.config, os.Getenv("MEMBER_ROLE"), clock.Clock{})
	f.Deployment = handler.Environment{
		Name: os.Getenv("DEPLOYMENT_NAME"), Region: f.config.Region, Bucket: os.Getenv("STATE_BUCKET"), Getenv: os.Getenv,
	}
	// Left alone, the collector lets the heap double, which a large report has no room for.
	if megabytes, err := strconv.ParseInt(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 64); err == nil {
		debug.SetMemoryLimit(megabytes << 20 * 3 / 4)
	}
	return f
}

// AWS returns the configuration that the function's clients are made from.
func (f *Function) AWS() aws.Config { return f.config }

// WithEngine connects CloudFormation and the bucket.
func (f *Function) WithEngine() *Function {
	f.LambdaConcurrency = f.cloud.LambdaConcurrency
	f.Engine.Cloud = f.cloud
	return f.WithStore()
}

// WithStore connects the bucket.
func (f *Function) WithStore() *Function {
	f.Engine.Store = s3store.New(f.config, f.Deployment.Bucket, "")
	return f
}

// WithHub connects Security Hub, if the deployment sends findings there.
func (f *Function) WithHub() *Function {
	if os.Getenv("SECURITY_HUB") == "true" {
		f.Hub = f.cloud.Hub()
	}
	return f
}

// SecureString reads and decrypts a parameter.
func (f *Function) SecureString(ctx context.Context, name string) (string, error) {
	out, err := ssm.NewFromConfig(f.config).GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: aws.Bool(true)})
	if err != nil {
		// The name is left out: someone may have put the URL itself there.
		return "", fmt.Errorf("get the webhook's parameter: %w", err)
	}
	if out.Parameter == nil {
		return "", errors.New("the webhook's parameter has no value")
	}
	return aws.ToString(out.Parameter.Value), nil
}

// WithTopic connects the topics. Without one, as before anything is deployed, the subject is only logged.
func (f *Function) WithTopic() *Function {
	f.Publish = func(_ context.Context, subject, _ string) error {
		f.Log.Info("TOPIC_ARN is empty, so nothing was published", "subject", subject)
		return nil
	}
	if arn := os.Getenv("TOPIC_ARN"); arn != "" {
		topic, err := f.cloud.Topic(arn)
		f.must(err)
		f.Topic, f.Publish = arn, topic.Publish
	}
	if arn := os.Getenv("OWNER_TOPIC_ARN"); arn != "" {
		topic, err := f.cloud.Topic(arn)
		f.must(err)
		f.OwnerTopic, f.PublishToOwner, f.OwnersList = arn, topic.PublishWithAttributes, topic
	}
	days, _ := strconv.Atoi(os.Getenv("LINK_DAYS"))
	f.Pages = notify.Pages{Store: f.Engine.Store, Now: time.Now, Address: os.Getenv("LINK_ADDRESS"), Life: time.Duration(days) * 24 * time.Hour}
	return f
}

// WithStateMachine connects the state machine.
func (f *Function) WithStateMachine() *Function {
	f.StartExecution = f.cloud.StateMachine(os.Getenv("STATE_MACHINE_ARN")).Start
	return f
}

func (f *Function) must(err error) {
	if err != nil {
		f.Log.Error("start the function", "error", err.Error())
		os.Exit(1)
	}
}
