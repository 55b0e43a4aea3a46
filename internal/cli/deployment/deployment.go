// Package deployment finds a deployed sweeper through its stack's outputs.
package deployment

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"driftsweep/internal/clock"
	"driftsweep/internal/cloud"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/s3store"
)

// DefaultName is the stack name that samconfig.toml gives.
const DefaultName = "driftsweep"

// ErrNotDeployed means that there is no such stack.
var ErrNotDeployed = errors.New("driftsweep is not deployed")

// Deployment is a deployed sweeper.
type Deployment struct {
	Name string
	// Parameters and Outputs are the stack's, by name.
	Parameters, Outputs map[string]string
	// Cloud assumes the deployment's member role in other accounts.
	Cloud        *awscloud.Provider
	Store        store.Store
	Topic        *awscloud.Topic
	StateMachine *awscloud.StateMachine
	// OwnerTopic is nil in a deployment from before owners.
	OwnerTopic *awscloud.Topic
	// LinkAddress serves report pages for LinkLife, if the deployment has asked for that.
	LinkAddress string
	LinkLife    time.Duration
}

// Find looks the stack up in the configured Region.
func Find(ctx context.Context, config aws.Config, clk clock.Clock, name string) (*Deployment, error) {
	stack, err := awscloud.New(config, "", clk).Stack(ctx, name)
	if cloud.Is(err, cloud.Gone) {
		return nil, fmt.Errorf("%w as %q in %s: name its stack with --deployment and its Region with --region, or deploy it with sam deploy",
			ErrNotDeployed, name, config.Region)
	}
	if err != nil {
		return nil, fmt.Errorf("find the stack %q: %w", name, err)
	}
	outputs := map[string]string{}
	for _, output := range stack.Outputs {
		outputs[output.Key] = output.Value
	}
	for _, key := range []string{"BucketName", "TopicArn", "StateMachineArn"} {
		if outputs[key] == "" {
			return nil, fmt.Errorf("the stack %q (%s) has no %s output: it is not a driftsweep deployment, or not a finished one", name, stack.Status, key)
		}
	}
	d := &Deployment{Name: stack.Name, Parameters: map[string]string{}, Outputs: outputs, Store: s3store.New(config, outputs["BucketName"], "")}
	for _, parameter := range stack.Parameters {
		d.Parameters[parameter.Key] = parameter.Value
	}
	d.Cloud = awscloud.New(config, d.Parameters["MemberRoleName"], clk)
	d.StateMachine = d.Cloud.StateMachine(outputs["StateMachineArn"])
	days, _ := strconv.Atoi(d.Parameters["LinkDays"])
	d.LinkAddress, d.LinkLife = outputs["LinkAddress"], time.Duration(days)*24*time.Hour
	d.OwnerTopic, _ = d.Cloud.Topic(outputs["OwnerTopicArn"])
	d.Topic, err = d.Cloud.Topic(outputs["TopicArn"])
	return d, err
}

// Accounts returns the part of the scope that says which accounts the stack's parameters cover.
func (d *Deployment) Accounts() drift.Scope {
	return drift.Scope{
		Org: d.Parameters["Organization"] == "true", OUs: drift.SplitList(d.Parameters["OrganizationalUnits"]),
		Accounts: drift.SplitList(d.Parameters["Accounts"]), Role: d.Parameters["MemberRoleName"],
	}
}
