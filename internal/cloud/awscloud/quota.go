package awscloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
)

// LambdaConcurrency returns how many functions without reserved concurrency can run at once in the caller's account.
func (p *Provider) LambdaConcurrency(ctx context.Context) (int, error) {
	out, err := plain(lambda.NewFromConfig(p.own().config()).GetAccountSettings(ctx, &lambda.GetAccountSettingsInput{}))
	if err != nil || out.AccountLimit == nil {
		return 0, err
	}
	return int(aws.ToInt32(out.AccountLimit.UnreservedConcurrentExecutions)), nil
}
