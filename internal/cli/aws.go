package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/smithy-go/logging"
	"github.com/spf13/cobra"

	"driftsweep/internal/cli/deployment"
	"driftsweep/internal/cloud"
	"driftsweep/internal/config"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/dirstore"
	"driftsweep/internal/state/store/s3store"
)

var errNoRegion = errors.New("no AWS Region is set: pass --region, or set AWS_REGION")

// loadAWS finds credentials by the standard chain. The Region is the first of region, the chain's own, and fallback.
func loadAWS(ctx context.Context, profile, region, fallback string) (aws.Config, error) {
	cfg, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithSharedConfigProfile(profile), awsconfig.WithRegion(region), awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.TokenProvider = askForMFACode }))
	if err != nil {
		return cfg, fmt.Errorf("read the AWS configuration: %w", err)
	}
	if cfg.Region = cmp.Or(cfg.Region, fallback); cfg.Region == "" {
		return cfg, errNoRegion
	}
	if err := config.ValidateScope(drift.Scope{Regions: []string{cfg.Region}}); err != nil {
		return cfg, err
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		// The instance metadata service is the chain's last resort, so its failure means that nothing is set up.
		if strings.Contains(err.Error(), "IMDS") {
			return cfg, errors.New(`no AWS credentials found: run "aws configure" or "aws sso login", or pass --profile; "driftsweep demo" needs none`)
		}
		return cfg, fmt.Errorf(`get AWS credentials (sign in again, for instance with "aws sso login"): %s`, strings.Join(strings.Fields(err.Error()), " "))
	}
	return cfg, nil
}

// askForMFACode prompts on stderr, where the SDK's own prompt would spoil a report on stdout.
func askForMFACode() (code string, err error) {
	fmt.Fprint(os.Stderr, "MFA code: ")
	_, err = fmt.Scanln(&code)
	return code, err
}

// withAdvice adds what to do about the AWS errors that any command can meet.
func withAdvice(err error) error {
	switch {
	case cloud.Is(err, cloud.Denied):
		return fmt.Errorf(`%w; use credentials that may, and run "driftsweep doctor" to see what else is missing`, err)
	case cloud.Is(err, cloud.BadCredentials):
		return fmt.Errorf(`%w; sign in again, or check --profile and --region`, err)
	}
	return err
}

// deploymentFlags say which deployed sweeper a command is about.
type deploymentFlags struct{ name, region, profile string }

func (f *deploymentFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "deployment", cmp.Or(os.Getenv("DRIFTSWEEP_DEPLOYMENT"), deployment.DefaultName), "`NAME` of the sweeper's stack, or set DRIFTSWEEP_DEPLOYMENT")
	cmd.Flags().StringVar(&f.region, "region", "", "`REGION` of the sweeper's stack")
	cmd.Flags().StringVar(&f.profile, "profile", "", "AWS profile `NAME`")
}

func (f *deploymentFlags) loadAWS(ctx context.Context) (aws.Config, error) {
	return loadAWS(ctx, f.profile, f.region, "")
}

func (a *App) findDeployment(ctx context.Context, f *deploymentFlags) (*deployment.Deployment, error) {
	cfg, err := f.loadAWS(ctx)
	if err != nil {
		return nil, err
	}
	return deployment.Find(ctx, cfg, a.Clock, f.name)
}

// openState opens a --state address; an empty one is the user's state directory. AWS is loaded only for S3.
func openState(ctx context.Context, address string, load func(context.Context) (aws.Config, error)) (store.Store, error) {
	switch {
	case strings.HasPrefix(address, "s3://"):
		cfg, err := load(ctx)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		return s3store.Open(ctx, cfg, address)
	case strings.Contains(address, "://"):
		return nil, fmt.Errorf("--state %s: use a directory or s3://BUCKET/PREFIX", address)
	case address == "":
		base, err := userStateDir()
		if err != nil {
			return nil, fmt.Errorf("find a directory for the record of findings (pass --state): %w", err)
		}
		address = filepath.Join(base, "driftsweep")
	}
	if info, err := os.Stat(address); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("--state %s is a file: name a directory", address)
	}
	absolute, err := filepath.Abs(address)
	return dirstore.New(absolute), err
}

func userStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
