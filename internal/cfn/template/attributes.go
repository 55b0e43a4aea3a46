package template

import "strings"

// Attribute splits the argument of an Fn::GetAtt, in either of its forms.
func (n *Node) Attribute() (logicalID, name string) {
	if n.Is(List) {
		return n.item(0).Value(), n.item(1).Value()
	}
	logicalID, name, _ = strings.Cut(n.Value(), ".")
	return logicalID, name
}

// physicalID is what Ref gives for a resource. Of an id with several parts, Ref may give only one.
func (e *Evaluator) physicalID(logicalID string) string {
	if id := e.env.Resources[logicalID]; !strings.Contains(id, "|") {
		return id
	}
	return ""
}

// arnForms spell out the ARNs of types whose physical id is a name, from the service on.
var arnForms = map[string]string{
	"AWS::DynamoDB::GlobalTable": "dynamodb:<here>:table/<id>",
	"AWS::DynamoDB::Table":       "dynamodb:<here>:table/<id>",
	"AWS::ECR::Repository":       "ecr:<here>:repository/<id>",
	"AWS::ECS::Cluster":          "ecs:<here>:cluster/<id>",
	"AWS::Events::EventBus":      "events:<here>:event-bus/<id>",
	"AWS::Events::Rule":          "events:<here>:rule/<id>",
	"AWS::IAM::Group":            "iam::<account>:group<path><id>",
	"AWS::IAM::Role":             "iam::<account>:role<path><id>",
	"AWS::IAM::User":             "iam::<account>:user<path><id>",
	"AWS::KMS::Key":              "kms:<here>:key/<id>",
	"AWS::Kinesis::Stream":       "kinesis:<here>:stream/<id>",
	"AWS::Lambda::Function":      "lambda:<here>:function:<id>",
	"AWS::Logs::LogGroup":        "logs:<here>:log-group:<id>:*",
	"AWS::S3::Bucket":            "s3:::<id>",
	"AWS::SQS::Queue":            "sqs:<here>:<last>",
}

// attribute works out the attributes that follow from a physical id, and returns nil for the others.
func (e *Evaluator) attribute(logicalID, name string) *Node {
	id, resource := e.physicalID(logicalID), e.template.Get("Resources", logicalID)
	resourceType := resource.Get("Type").Value()
	// A custom resource's attributes are whatever its code returned.
	if id == "" || !strings.HasPrefix(resourceType, "AWS::") || resourceType == "AWS::CloudFormation::CustomResource" {
		return nil
	}
	noun, isARN := resourceType[strings.LastIndex(resourceType, ":")+1:], strings.HasPrefix(id, "arn:")
	last := id[strings.LastIndexAny(id, "/:")+1:]
	switch key, isOutput := strings.CutPrefix(name, "Outputs."); {
	case isOutput:
		if value, ok := e.env.Outputs[id][key]; ok && e.spend(len(value)) {
			return scalar(value)
		}
	case isARN && (name == "Arn" || name == noun+"Arn"), noun == "Version" && name == "FunctionArn" && isARN,
		noun == "ManagedPolicy" && name == "PolicyArn", noun == "Queue" && name == "QueueUrl", noun == "Key" && name == "KeyId",
		noun == "SecurityGroup" && (name == "GroupId" || name == "Id") && strings.HasPrefix(id, "sg-"):
		return scalar(id)
	case resourceType == "AWS::SQS::Queue" && name == "QueueName", resourceType == "AWS::SNS::Topic" && name == "TopicName":
		return scalar(last)
	case name == "Arn" && arnForms[resourceType] != "":
		return e.arn(resource, id, last)
	}
	return nil
}

func (e *Evaluator) arn(resource *Node, id, last string) *Node {
	properties := resource.Get("Properties")
	form, path := arnForms[resource.Get("Type").Value()], scalar("/")
	if function, _ := properties.Call(); function != "" || properties.Get("EventBusName") != nil || e.env.Account == "" {
		return nil
	}
	if strings.Contains(form, "<path>") {
		if declared := e.Resolve(properties.Get("Path")); declared != nil {
			path = declared
		}
	}
	if !path.Is(Scalar) {
		return nil
	}
	return scalar("arn:" + e.env.Partition + ":" + strings.NewReplacer(
		"<here>", e.env.Region+":"+e.env.Account, "<account>", e.env.Account, "<path>", path.Text, "<id>", id, "<last>", last).Replace(form))
}
