package sim

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// Config returns an SDK configuration that reaches the Server in memory, whatever the environment says.
func (s *Server) Config(region string) aws.Config {
	return aws.Config{
		Region: region, HTTPClient: s, BaseEndpoint: aws.String("http://127.0.0.1"),
		Credentials: credentials.NewStaticCredentialsProvider("simulated", "simulated", ""),
	}
}
