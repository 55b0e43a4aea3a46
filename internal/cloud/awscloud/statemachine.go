package awscloud

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
)

// StateMachine is a deployment's Step Functions state machine. An execution's name is its sweep's id.
type StateMachine struct {
	endpoint
	arn    string
	client *sfn.Client
}

// Execution is one run of the state machine.
type Execution struct {
	Name string
	// Status is RUNNING, SUCCEEDED, FAILED, TIMED_OUT or ABORTED.
	Status    string
	StartedAt time.Time
	// Cause says why it failed. Lists leave it out.
	Cause string
}

// Running reports whether the execution has yet to end.
func (e Execution) Running() bool { return e.Status == string(types.ExecutionStatusRunning) }

// StateMachine returns a client for a state machine in the configured Region.
func (p *Provider) StateMachine(arn string) *StateMachine {
	return &StateMachine{endpoint: p.own(), arn: arn, client: sfn.NewFromConfig(p.config)}
}

// Start starts an execution, unless there has been one of that name.
func (m *StateMachine) Start(ctx context.Context, name, input string) error {
	_, err := retry(ctx, m.endpoint, "states:StartExecution", func(ctx context.Context) (*sfn.StartExecutionOutput, error) {
		out, err := m.client.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &m.arn, Name: &name, Input: &input})
		if exists := new(types.ExecutionAlreadyExists); errors.As(err, &exists) {
			return nil, nil
		}
		return out, err
	})
	return err
}

// Recent lists up to limit executions, newest first: all of them, or only those that are running.
func (m *StateMachine) Recent(ctx context.Context, limit int, onlyRunning bool) ([]Execution, error) {
	in := sfn.ListExecutionsInput{StateMachineArn: &m.arn, MaxResults: int32(limit)}
	if onlyRunning {
		in.StatusFilter = types.ExecutionStatusRunning
	}
	listed := 0
	return allPages(func(token *string) ([]Execution, *string, error) {
		in.NextToken = token
		out, err := retry(ctx, m.endpoint, "states:ListExecutions", func(ctx context.Context) (*sfn.ListExecutionsOutput, error) {
			return m.client.ListExecutions(ctx, &in)
		})
		if err != nil {
			return nil, nil, err
		}
		page := out.Executions[:min(len(out.Executions), limit-listed)]
		if listed += len(page); listed == limit {
			out.NextToken = nil
		}
		return convert(page, func(e types.ExecutionListItem) Execution {
			return Execution{Name: aws.ToString(e.Name), Status: string(e.Status), StartedAt: aws.ToTime(e.StartDate)}
		}), out.NextToken, nil
	})
}

// Execution describes one execution.
func (m *StateMachine) Execution(ctx context.Context, name string) (Execution, error) {
	out, err := retry(ctx, m.endpoint, "states:DescribeExecution", func(ctx context.Context) (*sfn.DescribeExecutionOutput, error) {
		return m.client.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: m.executionARN(name)})
	})
	if err != nil {
		return Execution{}, err
	}
	return Execution{Name: name, Status: string(out.Status), StartedAt: aws.ToTime(out.StartDate), Cause: aws.ToString(out.Cause)}, nil
}

// Stop aborts an execution.
func (m *StateMachine) Stop(ctx context.Context, name, cause string) error {
	_, err := retry(ctx, m.endpoint, "states:StopExecution", func(ctx context.Context) (*sfn.StopExecutionOutput, error) {
		return m.client.StopExecution(ctx, &sfn.StopExecutionInput{ExecutionArn: m.executionARN(name), Cause: &cause})
	})
	return err
}

func (m *StateMachine) executionARN(name string) *string {
	return aws.String(strings.Replace(m.arn, ":stateMachine:", ":execution:", 1) + ":" + name)
}
