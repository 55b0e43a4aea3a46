package cloud

import "context"

// Access reads who may do what, in one account and Region. Identities and records are the same in every Region.
// A resource that does not exist is an error with the cause Gone. One without a policy gives "".
type Access interface {
	// Identities reads every role, user, group and customer managed policy of the account.
	Identities(ctx context.Context) ([]Identity, error)
	// ProbeIdentities makes the same call for as little as it can, to see whether it is allowed.
	ProbeIdentities(ctx context.Context) error
	// Identity reads one of them. A group comes with its members.
	Identity(ctx context.Context, resourceType, id string) (Identity, error)
	// SecurityGroups reads the group with this id or, given none, all of the Region's.
	SecurityGroups(ctx context.Context, id string) ([]SecurityGroup, error)

	BucketPolicy(ctx context.Context, bucket string) (string, error)
	QueuePolicy(ctx context.Context, url string) (string, error)
	TopicPolicy(ctx context.Context, arn string) (string, error)
	KeyPolicy(ctx context.Context, keyID string) (string, error)
	// FunctionPolicy gives "" for a missing function too, since Lambda answers both alike.
	FunctionPolicy(ctx context.Context, name, qualifier string) (string, error)
	// FunctionURL returns the URL's authentication type, or "" if there is no URL.
	FunctionURL(ctx context.Context, name, qualifier string) (string, error)

	// Zones returns the ids of the hosted zones with this name, which ends in a dot.
	Zones(ctx context.Context, name string) ([]string, error)
	// Records reads a zone's records with this name or, given none, all of them.
	Records(ctx context.Context, zoneID, name string) ([]Record, error)
}

// The types of Identity.
const (
	Role          = "AWS::IAM::Role"
	User          = "AWS::IAM::User"
	Group         = "AWS::IAM::Group"
	ManagedPolicy = "AWS::IAM::ManagedPolicy"
)

// Identity is a role, user, group or managed policy. Its documents can hold secrets.
type Identity struct {
	// ID is a policy's ARN, and otherwise the name.
	Type, ID string
	// Attached holds the ARNs of managed policies, and Inline the documents by name.
	Attached []string
	Inline   map[string]string
	Boundary string
	// Groups are a user's, and Members a group's.
	Groups, Members []string
	// Document is a managed policy's default version.
	Document string
}

// SecurityGroup is a security group with one Rule for each peer.
type SecurityGroup struct {
	ID, Name        string
	Ingress, Egress []Rule
}

// Rule admits one protocol and range of ports for one peer. The ports are empty where the protocol has none.
type Rule struct {
	Protocol, FromPort, ToPort                        string
	IPv4, IPv6, PrefixList, Group, GroupOwner, Remark string
}

// Record is a Route 53 record set, in the shape that the API and templates share.
type Record struct {
	Name, Type           string
	SetIdentifier        string        `json:",omitempty"`
	TTL                  *int64        `json:",omitempty"`
	ResourceRecords      []string      `json:",omitempty"`
	AliasTarget          *Alias        `json:",omitempty"`
	Weight               *int64        `json:",omitempty"`
	Region               string        `json:",omitempty"`
	Failover             string        `json:",omitempty"`
	HealthCheckID        string        `json:"HealthCheckId,omitempty"`
	MultiValueAnswer     bool          `json:",omitempty"`
	GeoLocation          *GeoLocation  `json:",omitempty"`
	GeoProximityLocation *GeoProximity `json:",omitempty"`
	CidrRoutingConfig    *CidrRouting  `json:",omitempty"`
}

// Alias is what an alias record points to.
type Alias struct {
	DNSName              string
	HostedZoneID         string `json:"HostedZoneId"`
	EvaluateTargetHealth bool
}

// GeoLocation selects the callers of a geolocation record.
type GeoLocation struct {
	ContinentCode   string `json:",omitempty"`
	CountryCode     string `json:",omitempty"`
	SubdivisionCode string `json:",omitempty"`
}

// GeoProximity places a geoproximity record.
type GeoProximity struct {
	AWSRegion      string                                `json:",omitempty"`
	LocalZoneGroup string                                `json:",omitempty"`
	Bias           int32                                 `json:",omitempty"`
	Coordinates    *struct{ Latitude, Longitude string } `json:",omitempty"`
}

// CidrRouting selects the callers of an IP-based record.
type CidrRouting struct {
	CollectionID string `json:"CollectionId"`
	LocationName string
}
