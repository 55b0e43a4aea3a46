package judge

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

const reasonARN = "an ARN in the stack's own account and Region, and the name or id in it"

// arnForm says how one sort of resource's name becomes its ARN.
type arnForm struct {
	service, prefix string
	// subject is what a property that refers to such a resource is called, less any Arn, Id or Name.
	subject string
}

// arnForms are the resources that other services refer to. Those of the resource's own service need no entry.
var arnForms = []arnForm{
	{"kms", "key/", "key"},
	{"kms", "", "key"}, // alias/NAME is written whole.
	{"iam", "role/", "role"},
	{"iam", "instance-profile/", "instanceprofile"},
	{"iam", "instance-profile/", "instancerole"},
	{"lambda", "function:", "function"},
	{"lambda", "layer:", "layer"},
	{"s3", "", "bucket"},
	{"sns", "", "topic"},
	{"sqs", "", "queue"},
	{"logs", "log-group:", "loggroup"},
	{"events", "event-bus/", "eventbus"},
	{"dynamodb", "table/", "table"},
	{"kinesis", "stream/", "stream"},
	{"firehose", "deliverystream/", "deliverystream"},
	{"states", "stateMachine:", "statemachine"},
	{"ecr", "repository/", "repository"},
	{"ecs", "task-definition/", "taskdefinition"},
	{"ecs", "capacity-provider/", "capacityprovider"},
	{"rds", "cluster:", "dbcluster"},
	{"rds", "db:", "dbinstance"},
	{"ec2", "security-group/", "securitygroup"},
	{"ec2", "subnet/", "subnet"},
	{"ec2", "vpc/", "vpc"},
	{"elasticfilesystem", "file-system/", "filesystem"},
	{"autoscaling", "autoScalingGroup:", "autoscalinggroup"},
	{"cognito-idp", "userpool/", "userpool"},
}

// namesSameResource reports whether a name, looked up from the stack's account and Region, gives this ARN.
// The property must refer to that sort of resource: a queue and a function can share a name.
func (s *subject) namesSameResource(path property.Path, name, arnText string) bool {
	arn, ok := drift.ParseARN(arnText)
	if !ok || name == "" || !s.isLocal(arn) {
		return false
	}
	subject := subjectOf(path)
	matches := func(form arnForm) bool {
		id, hasPrefix := strings.CutPrefix(arn.Resource, form.prefix)
		if !hasPrefix || form.service != arn.Service || !strings.HasSuffix(subject, singular(form.subject)) {
			return false
		}
		switch {
		case arn.Service == "iam" && form.subject != "policy": // Names are unique in an account whatever their path.
			return id == name || id[strings.LastIndex(id, "/")+1:] == name
		case arn.Service == "logs":
			return strings.TrimSuffix(id, ":*") == name
		case arn.Service == "autoscaling": // The name follows a generated id.
			return strings.HasSuffix(id, "Name/"+name)
		}
		return id == name
	}
	own, isOwn := s.ownForm(arn)
	return isOwn && matches(own) || slices.ContainsFunc(arnForms, matches)
}

// ownForm reads the form off an ARN of the resource's own service, as in cluster/NAME.
func (s *subject) ownForm(arn drift.ARN) (arnForm, bool) {
	service, _, _ := strings.Cut(s.resourceType, "::")
	end := strings.IndexAny(arn.Resource, "/:")
	if end <= 0 || squashed(service) != squashed(arn.Service) {
		return arnForm{}, false
	}
	return arnForm{arn.Service, arn.Resource[:end+1], squashed(arn.Resource[:end])}, true
}

func squashed(name string) string { return strings.Join(property.Words(name), "") }

func (s *subject) isLocal(arn drift.ARN) bool {
	if s.account == "" || s.region == "" || arn.Partition != drift.PartitionOf(s.region).Name {
		return false
	}
	switch arn.Service {
	case "s3": // A bucket's name is unique in its partition.
		return arn.Account == "" && arn.Region == ""
	case "iam":
		return arn.Account == s.account && arn.Region == ""
	}
	return arn.Account == s.account && arn.Region == s.region
}

var referenceWords = property.SetOf("arn arns id ids identifier identifiers name names")

// subjectOf reduces KmsKeyId to "kmskey", and Function/Arn to "function".
func subjectOf(path property.Path) string {
	for ; len(path) > 0; path = path.Parent() {
		words := property.Words(path.Last())
		for len(words) > 0 && (referenceWords[words[len(words)-1]] || property.IsIndex(words[len(words)-1])) {
			words = words[:len(words)-1]
		}
		if len(words) > 0 {
			return singular(strings.Join(words, ""))
		}
	}
	return ""
}

func singular(word string) string { return strings.TrimSuffix(word, "s") }

// rootAccount returns the account of a root ARN in the stack's partition, and any other text as it is.
func (s *subject) rootAccount(text string) string {
	arn, ok := drift.ParseARN(text)
	if ok && arn.Partition == drift.PartitionOf(s.region).Name && arn.Service == "iam" && arn.Region == "" &&
		arn.Resource == "root" && isAccountID(arn.Account) {
		return arn.Account
	}
	return text
}

func isAccountID(text string) bool { return len(text) == 12 && property.IsIndex(text) }

var accountWords = property.SetOf("account accounts principal principals owner")

// foreignAccount returns the other account that an ARN belongs to, or "". A bare id counts only
// where the property's name calls for an account, since a size in bytes can have twelve digits too.
func (s *subject) foreignAccount(path property.Path, text string) string {
	arn, _ := drift.ParseARN(text)
	if isAccountID(text) && accountWords.HasAny(property.Words(path.Name())) {
		arn.Account = text
	}
	if isAccountID(arn.Account) && s.account != "" && arn.Account != s.account {
		return arn.Account
	}
	return ""
}
