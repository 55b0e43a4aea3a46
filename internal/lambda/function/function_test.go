package function

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

// The template declares the variable empty, and every other test overrides it.
func TestAnEmptyEndpointMeansAWS(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL", "")
	t.Setenv("AWS_PROFILE", "")
	t.Setenv("AWS_CONFIG_FILE", t.TempDir()+"/none")
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	f := New()
	if endpoint := cloudformation.NewFromConfig(f.AWS()).Options().BaseEndpoint; endpoint != nil || f.Deployment.Region != "eu-west-1" {
		t.Errorf("the endpoint is %v in %q", endpoint, f.Deployment.Region)
	}
}
