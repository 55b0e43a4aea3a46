package awscloud

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"driftsweep/internal/cloud"
)

type models struct {
	endpoint
	control *cloudcontrol.Client
}

// Models implements cloud.Provider.
func (p *Provider) Models(accountID, region string) cloud.Models {
	e := endpoint{p, accountID, region}
	return models{e, cloudcontrol.NewFromConfig(e.config())}
}

func (m models) Schema(ctx context.Context, resourceType string) (string, error) {
	out, err := plain(m.cloudFormation().DescribeType(ctx, &cloudformation.DescribeTypeInput{Type: cfntypes.RegistryTypeResource, TypeName: &resourceType}))
	if err != nil {
		return "", err
	}
	return aws.ToString(out.Schema), nil
}

func (m models) Model(ctx context.Context, resourceType, identifier string) (string, error) {
	out, err := plain(m.control.GetResource(ctx, &cloudcontrol.GetResourceInput{TypeName: &resourceType, Identifier: &identifier}))
	if failure, ok := errors.AsType[*cloud.Error](err); ok {
		return "", handlerError(failure)
	}
	if err != nil || out.ResourceDescription == nil {
		return "", err
	}
	return aws.ToString(out.ResourceDescription.Properties), nil
}

var requestIDs = regexp.MustCompile(`,? ?\(?(?:Extended )?(?:Request ?ID|RequestToken): [^\s,;)]+`)

// handlerError sorts what a type's read handler passed on from its own service.
func handlerError(e *cloud.Error) *cloud.Error {
	switch named := deniedAction.FindStringSubmatch(e.Text); {
	case e.Cause == cloud.Denied:
		return e
	case named != nil:
		return &cloud.Error{Cause: cloud.Denied, Text: "not allowed to call " + named[1] + " (AccessDenied)"}
	case strings.Contains(e.Text, ": ValidationException"), strings.Contains(e.Text, ": InvalidRequestException"):
		// The identifier is all that there is to get wrong.
		return &cloud.Error{Cause: cloud.Malformed, Text: requestIDs.ReplaceAllString(e.Text, "")}
	}
	return &cloud.Error{Cause: e.Cause, Text: requestIDs.ReplaceAllString(e.Text, "")}
}

// CodeHash uses GetFunction, which has a quota of its own. The link to the code that comes with it is never followed.
func (m models) CodeHash(ctx context.Context, function string) (string, error) {
	out, err := plain(lambda.NewFromConfig(m.config()).GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: &function}))
	if err != nil || out.Configuration == nil {
		return "", err
	}
	return aws.ToString(out.Configuration.CodeSha256), nil
}
