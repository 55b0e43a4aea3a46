package awscloud

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
)

// StateMachine is a deployment's Step Functions state machine. An execution's name is its sweep's id.
type StateMachine struct {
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
	return &StateMachine{arn: arn, client: sfn.NewFromConfig(p.own().config())}
}

// Start starts an execution, unless there has been one of that name.
func (m *StateMachine) Start(ctx context.Context, name, input string) error {
	_, err := plain(m.client.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &m.arn, Name: &name, Input: &input}))
	if err != nil && strings.Contains(err.Error(), "ExecutionAlreadyExists") {
		return nil
	}
	return err
}

// Recent lists up to limit executions, newest first: all of them, or only those that are running.
func (m *StateMachine) Recent(ctx context.Context, limit int, onlyRunning bool) ([]Execution, error) {
	in := sfn.ListExecutionsInput{StateMachineArn: &m.arn, MaxResults: int32(limit)}
	if onlyRunning {
		in.StatusFilter = types.ExecutionStatusRunning
	}
	var listed []types.ExecutionListItem
	pages := sfn.NewListExecutionsPaginator(m.client, &in)
	for read := 0; pages.HasMorePages() && len(listed) < limit; read++ {
		if read == mostPages {
			return nil, errEndlessList
		}
		out, err := plain(pages.NextPage(ctx))
		if err != nil {
			return nil, err
		}
		listed = append(listed, out.Executions...)
	}
	return convert(listed[:min(len(listed), limit)], func(e types.ExecutionListItem) Execution {
		return Execution{Name: aws.ToString(e.Name), Status: string(e.Status), StartedAt: aws.ToTime(e.StartDate)}
	}), nil
}

// Execution describes one execution.
func (m *StateMachine) Execution(ctx context.Context, name string) (Execution, error) {
	out, err := plain(m.client.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: m.executionARN(name)}))
	if err != nil {
		return Execution{}, err
	}
	return Execution{Name: name, Status: string(out.Status), StartedAt: aws.ToTime(out.StartDate), Cause: aws.ToString(out.Cause)}, nil
}

// Stop aborts an execution.
func (m *StateMachine) Stop(ctx context.Context, name, cause string) error {
	_, err := plain(m.client.StopExecution(ctx, &sfn.StopExecutionInput{ExecutionArn: m.executionARN(name), Cause: &cause}))
	return err
}

func (m *StateMachine) executionARN(name string) *string {
	return aws.String(strings.Replace(m.arn, ":stateMachine:", ":execution:", 1) + ":" + name)
}
