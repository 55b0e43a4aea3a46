package awscloud

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"driftsweep/internal/cloud"
)

// The SDK's EC2 module takes longer to compile than the rest of driftsweep, so its one call is made here,
// through the SDK's own middleware.

type groupsRequest struct {
	id        string
	NextToken *string
}

type groupsReply struct {
	XMLName   xml.Name `xml:"DescribeSecurityGroupsResponse"`
	NextToken *string  `xml:"nextToken"`
	Groups    []struct {
		ID      string          `xml:"groupId"`
		Name    string          `xml:"groupName"`
		Ingress []permissionXML `xml:"ipPermissions>item"`
		Egress  []permissionXML `xml:"ipPermissionsEgress>item"`
	} `xml:"securityGroupInfo>item"`
}

type permissionXML struct {
	Protocol string    `xml:"ipProtocol"`
	FromPort string    `xml:"fromPort"`
	ToPort   string    `xml:"toPort"`
	IPv4     []peerXML `xml:"ipRanges>item"`
	IPv6     []peerXML `xml:"ipv6Ranges>item"`
	Lists    []peerXML `xml:"prefixListIds>item"`
	Groups   []peerXML `xml:"groups>item"`
}

type peerXML struct {
	IPv4        string `xml:"cidrIp"`
	IPv6        string `xml:"cidrIpv6"`
	List        string `xml:"prefixListId"`
	Group       string `xml:"groupId"`
	Owner       string `xml:"userId"`
	Description string `xml:"description"`
}

func (a access) SecurityGroups(ctx context.Context, id string) ([]cloud.SecurityGroup, error) {
	return all(ctx, &groupPages{config: a.config(), request: groupsRequest{id: id}}, func(page *groupsReply) (groups []cloud.SecurityGroup) {
		for _, g := range page.Groups {
			groups = append(groups, cloud.SecurityGroup{ID: g.ID, Name: g.Name, Ingress: rules(g.Ingress), Egress: rules(g.Egress)})
		}
		return groups
	})
}

func rules(permissions []permissionXML) (list []cloud.Rule) {
	for _, p := range permissions {
		for _, peers := range [][]peerXML{p.IPv4, p.IPv6, p.Lists, p.Groups} {
			for _, peer := range peers {
				list = append(list, cloud.Rule{
					Protocol: p.Protocol, FromPort: p.FromPort, ToPort: p.ToPort, IPv4: peer.IPv4, IPv6: peer.IPv6,
					PrefixList: peer.List, Group: peer.Group, GroupOwner: peer.Owner, Remark: peer.Description,
				})
			}
		}
	}
	return list
}

type groupPages struct {
	config  aws.Config
	request groupsRequest
	done    bool
}

func (p *groupPages) HasMorePages() bool { return !p.done }

func (p *groupPages) NextPage(ctx context.Context, _ ...func(*struct{})) (*groupsReply, error) {
	stack := middleware.NewStack("DescribeSecurityGroups", smithyhttp.NewStackRequest)
	err := errors.Join(
		stack.Finalize.Add(retry.NewAttemptMiddleware(p.config.Retryer(), smithyhttp.RequestCloner), middleware.After),
		stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("driftsweep.ec2", p.exchange), middleware.After))
	for _, option := range p.config.APIOptions {
		err = errors.Join(err, option(stack))
	}
	if err != nil {
		return nil, err
	}
	ctx = middleware.WithOperationName(middleware.WithServiceID(ctx, "EC2"), stack.ID())
	result, _, err := stack.HandleMiddleware(ctx, &p.request, nil)
	reply, ok := result.(*groupsReply)
	if !ok {
		return nil, err
	}
	p.request.NextToken, p.done = reply.NextToken, aws.ToString(reply.NextToken) == ""
	return reply, err
}

// exchange is one attempt.
func (p *groupPages) exchange(ctx context.Context, _ middleware.DeserializeInput, _ middleware.DeserializeHandler) (
	out middleware.DeserializeOutput, metadata middleware.Metadata, err error,
) {
	request, err := p.signedRequest(ctx)
	if err != nil {
		return out, metadata, err
	}
	response, err := p.config.HTTPClient.Do(request)
	if err != nil {
		return out, metadata, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		reply := new(groupsReply)
		out.Result = reply
		return out, metadata, xml.NewDecoder(response.Body).Decode(reply)
	}
	failure := struct {
		Code    string `xml:"Errors>Error>Code"`
		Message string `xml:"Errors>Error>Message"`
	}{Code: response.Status}
	_ = xml.NewDecoder(response.Body).Decode(&failure) // A proxy's page has only its status to give.
	return out, metadata, &smithyhttp.ResponseError{
		Response: &smithyhttp.Response{Response: response}, Err: &smithy.GenericAPIError{Code: failure.Code, Message: failure.Message},
	}
}

func (p *groupPages) signedRequest(ctx context.Context) (*http.Request, error) {
	form := url.Values{"Action": {"DescribeSecurityGroups"}, "Version": {"2016-11-15"}}
	if p.request.id != "" {
		form.Set("GroupId.1", p.request.id)
	} else {
		form.Set("MaxResults", "1000")
	}
	if p.request.NextToken != nil {
		form.Set("NextToken", *p.request.NextToken)
	}
	address, err := ec2Address(ctx, p.config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(address, "/")+"/", strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	credentials, err := p.config.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256([]byte(form.Encode()))
	return request, signer.NewSigner().SignHTTP(ctx, credentials, request, hex.EncodeToString(hash[:]), "ec2", p.config.Region, time.Now())
}

// ec2Address honours the SDK's endpoint settings. EC2's hosts are named as SSM's are, in every partition.
func ec2Address(ctx context.Context, config aws.Config) (string, error) {
	for _, source := range config.ConfigSources {
		if settings, ok := source.(interface {
			GetServiceBaseEndpoint(context.Context, string) (string, bool, error)
		}); ok {
			if address, found, err := settings.GetServiceBaseEndpoint(ctx, "EC2"); found || err != nil {
				return address, err
			}
		}
	}
	if config.BaseEndpoint != nil {
		return *config.BaseEndpoint, nil
	}
	options := ssm.NewFromConfig(config).Options()
	endpoint, err := options.EndpointResolverV2.ResolveEndpoint(ctx, ssm.EndpointParameters{
		Region: &config.Region, UseFIPS: aws.Bool(options.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
	})
	return strings.Replace(endpoint.URI.String(), "//ssm", "//ec2", 1), err
}
