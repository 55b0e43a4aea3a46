package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const (
	defaultKeyPolicy = `{"Version":"2012-10-17","Id":"key-default-1","Statement":[{"Sid":"Enable IAM User Permissions","Effect":"Allow",` +
		`"Principal":{"AWS":"arn:%s:iam::%s:root"},"Action":"kms:*","Resource":"*"}]}`
	defaultTopicPolicy = `{"Version":"2008-10-17","Id":"__default_policy_ID","Statement":[{"Sid":"__default_statement_ID","Effect":"Allow",` +
		`"Principal":{"AWS":"*"},"Action":["SNS:GetTopicAttributes","SNS:SetTopicAttributes","SNS:AddPermission","SNS:RemovePermission",` +
		`"SNS:DeleteTopic","SNS:Subscribe","SNS:ListSubscriptionsByTopic","SNS:Publish"],"Resource":%q,` +
		`"Condition":{"StringEquals":{"AWS:SourceOwner":%q}}}]}`
)

func documentOr(document any, otherwise string) string { return cmp.Or(textOf(document), otherwise) }

func (g *grants) createHolder(m made) {
	switch m.Type {
	case "AWS::S3::Bucket":
		g.policies[[2]string{"s3", m.PhysicalID}] = ""
	case "AWS::SQS::Queue":
		g.policies[[2]string{"sqs", m.PhysicalID}] = ""
	case "AWS::SNS::Topic":
		g.policies[[2]string{"sns", m.PhysicalID}] = fmt.Sprintf(defaultTopicPolicy, m.PhysicalID, m.account)
	case "AWS::KMS::Key", "AWS::KMS::ReplicaKey":
		g.policies[[2]string{"kms", m.PhysicalID}] = documentOr(m.properties["KeyPolicy"], fmt.Sprintf(defaultKeyPolicy, partition(m.region), m.account))
	}
}

func (g *grants) setPolicy(m made) {
	switch m.Type {
	case "AWS::S3::BucketPolicy", "AWS::SQS::QueuePolicy", "AWS::SQS::QueueInlinePolicy", "AWS::SNS::TopicPolicy", "AWS::SNS::TopicInlinePolicy":
		for _, name := range m.texts("Bucket", "Queues", "Queue", "Topics", "TopicArn") {
			at := [2]string{strings.ToLower(strings.Split(m.Type, "::")[1]), name}
			if _, exists := g.policies[at]; exists {
				g.policies[at] = m.text("PolicyDocument")
			}
		}
	case "AWS::Lambda::Permission":
		name := functionName(m.text("FunctionName"))
		g.statements[name] = append(g.statements[name], permissionStatement(m, name))
	case "AWS::Lambda::Url":
		g.urls[qualified(m.text("TargetFunctionArn"), m.text("Qualifier"))] = m.text("AuthType")
	}
}

func functionName(nameOrARN string) string {
	if _, name, isARN := strings.Cut(nameOrARN, ":function:"); isARN {
		return name
	}
	return nameOrARN
}

func qualified(function, qualifier string) string {
	return strings.TrimSuffix(functionName(function)+":"+qualifier, ":")
}

func functionARN(at place, name string) string {
	return fmt.Sprintf("arn:%s:lambda:%s:%s:function:%s", partition(at.region), at.region, at.account, name)
}

// permissionStatement is what AddPermission writes.
func permissionStatement(m made, function string) any {
	var principal any
	switch text := m.text("Principal"); {
	case text == "*":
		principal = text
	case strings.HasPrefix(text, "arn:"):
		principal = map[string]string{"AWS": text}
	case strings.Contains(text, "."):
		principal = map[string]string{"Service": text}
	default:
		principal = map[string]string{"AWS": "arn:" + partition(m.region) + ":iam::" + text + ":root"}
	}
	condition := map[string]map[string]string{}
	for property, test := range map[string][2]string{
		"SourceArn": {"ArnLike", "AWS:SourceArn"}, "SourceAccount": {"StringEquals", "AWS:SourceAccount"},
		"PrincipalOrgID": {"StringEquals", "aws:PrincipalOrgID"}, "EventSourceToken": {"StringEquals", "lambda:EventSourceToken"},
		"FunctionUrlAuthType": {"StringEquals", "lambda:FunctionUrlAuthType"}, "InvokedViaFunctionUrl": {"Bool", "lambda:InvokedViaFunctionUrl"},
	} {
		if value := m.text(property); value != "" {
			if condition[test[0]] == nil {
				condition[test[0]] = map[string]string{}
			}
			condition[test[0]][test[1]] = value
		}
	}
	return struct {
		Sid, Effect      string
		Principal        any
		Action, Resource string
		Condition        map[string]map[string]string `json:",omitempty"`
	}{m.PhysicalID, "Allow", principal, m.text("Action"), functionARN(m.place, function), condition}
}

func (s *Server) getBucketPolicy(r *request) (any, *Fault) {
	name := strings.Trim(r.http.URL.Path, "/")
	switch policy, exists := s.grantsOf(r).policies[[2]string{"s3", name}]; {
	case !exists && !slices.Contains(s.estate.Buckets, name):
		return nil, refuse(http.StatusNotFound, "NoSuchBucket", "The specified bucket does not exist")
	case policy == "":
		return nil, refuse(http.StatusNotFound, "NoSuchBucketPolicy", "The bucket policy does not exist")
	default:
		return verbatim(policy), nil
	}
}

func (s *Server) getQueueAttributes(r *request) (any, *Fault) {
	policy, exists := s.grantsOf(r).policies[[2]string{"sqs", r.input.QueueURL}]
	if !exists {
		return nil, refuse(http.StatusBadRequest, "QueueDoesNotExist", "The specified queue does not exist.")
	}
	type attributes struct {
		Policy   string `json:",omitempty"`
		QueueArn string
	}
	return struct{ Attributes attributes }{attributes{policy, queueARN(r)}}, nil
}

func queueARN(r *request) string {
	return fmt.Sprintf("arn:%s:sqs:%s:%s:%s", partition(r.Region), r.Region, r.Account, r.input.QueueURL[strings.LastIndex(r.input.QueueURL, "/")+1:])
}

func (s *Server) getTopicAttributes(r *request) (any, *Fault) {
	policy, exists := s.grantsOf(r).policies[[2]string{"sns", r.form.Get("TopicArn")}]
	if !exists {
		return nil, refuse(http.StatusNotFound, "NotFound", "Topic does not exist")
	}
	return struct {
		Key   string `xml:"Attributes>entry>key"`
		Value string `xml:"Attributes>entry>value"`
	}{"Policy", policy}, nil
}

func (s *Server) getKeyPolicy(r *request) (any, *Fault) {
	policy, exists := s.grantsOf(r).policies[[2]string{"kms", r.input.KeyID}]
	if !exists {
		return nil, refuse(http.StatusBadRequest, "NotFoundException", "Key '%s' does not exist", r.input.KeyID)
	}
	return struct{ Policy string }{policy}, nil
}

// function is the one that a path such as /2015-03-31/functions/NAME/policy names.
func (r *request) function() string {
	return qualified(strings.Split(r.http.URL.Path, "/")[3], r.http.URL.Query().Get("Qualifier"))
}

var noSuchResource = refuse(http.StatusNotFound, "ResourceNotFoundException", "The resource you requested does not exist.")

func (s *Server) getFunctionPolicy(r *request) (any, *Fault) {
	statements := s.grantsOf(r).statements[r.function()]
	if len(statements) == 0 {
		return nil, noSuchResource
	}
	return struct{ Policy string }{`{"Version":"2012-10-17","Id":"default","Statement":` + encode(statements) + `}`}, nil
}

func (s *Server) getFunctionURL(r *request) (any, *Fault) {
	authType := s.grantsOf(r).urls[r.function()]
	if authType == "" {
		return nil, noSuchResource
	}
	return struct{ AuthType string }{authType}, nil
}
