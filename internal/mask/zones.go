package mask

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

// zone says how the values at a path are treated.
type zone int

const (
	// open values are shown, apart from anything that looks like a secret.
	open zone = iota
	// environment is a property called Environment: variables, or a label such as "prod".
	environment
	// variables is a map or list of variables, whose names are shown.
	variables
	// variable is one item of such a list.
	variable
	// credential values lie under a name like Password; only switches and references are shown.
	credential
	// loneArgument is a word of a command that came without the rest, so any flag may precede it.
	loneArgument
	// endpoint is where events are posted. Many receivers take the URL's path as their key.
	endpoint
	// opaque values are replaced whole.
	opaque
)

var (
	variableHolders = property.SetOf(`variables stagevariables envvars defaultarguments
		nonoverridablearguments airflowconfigurationoptions stagevariableoverrides headerparameters
		querystringparameters`)
	// opaqueNames hold scripts, or values that commonly serve as a shared secret.
	opaqueNames = property.SetOf(`userdata userdataoverride customdata secretstring secretstringtemplate
		secretbinary headervalue httpheaderconfig searchstring searchstringbase64 onstart oncreate
		studiolifecycleconfigcontent`)
	// buildSettings share CodeBuild's Environment with its variables.
	buildSettings = property.SetOf(`ComputeType ComputeConfiguration Image ImagePullCredentialsType Type
		PrivilegedMode Certificate Fleet DockerServer RegistryCredential`)
	variableLabels = property.SetOf("name key type valuefrom")
	// opaqueByType lists top-level properties that are secret on one type only.
	opaqueByType = map[string]string{
		"AWS::SSM::Parameter":     "Value",
		"AWS::ApiGateway::ApiKey": "Value",
		"AWS::AmazonMQ::Broker":   "Users",
		"AWS::Glue::DevEndpoint":  "Arguments",
		"":                        "Value",
	}
)

// enter finds the zone of a path from the zone of its parent. The holders are that parent's value
// in whichever documents are at hand.
func (w walker) enter(parent zone, path property.Path, holders ...any) zone {
	key := path.Last()
	lower := strings.ToLower(key)
	switch parent {
	case opaque:
		return opaque
	case variable:
		if variableLabels[lower] {
			return open
		}
		return opaque
	case environment, variables:
		return w.enterVariables(parent, key)
	}
	switch {
	case opaqueNames[lower], sparkVariable.MatchString(key), isTopLevel(path) && key != "" && opaqueByType[w.resourceType] == key:
		return opaque
	case holdsVariables(lower), lower == "arguments" && strings.HasPrefix(w.resourceType, "AWS::Glue::"):
		return variables
	case lower == "environment" || lower == "env":
		return environment
	case isPairValue(key) && (len(holders) > 0 || !w.stored) && secretPair(path, holders):
		return opaque
	case parent == credential, SecretName(conditionKey(path)),
		slices.ContainsFunc(holders, func(holder any) bool { return secretArgument(path, holder) }),
		isRequestHeader(path), key == "Resource" && path.Parent().Last() == "Auth":
		return credential
	case len(holders) == 0 && !w.stored && isArgument(path):
		return loneArgument
	case key == "InvocationEndpoint", key == "Endpoint" && strings.HasPrefix(w.resourceType, "AWS::SNS::"):
		return endpoint
	}
	return open
}

func (w walker) enterVariables(parent zone, key string) zone {
	mayBeBuild := w.resourceType == "" || strings.HasPrefix(w.resourceType, "AWS::CodeBuild::")
	switch {
	case property.IsIndex(key):
		return variable
	case parent == environment && (key == "Variables" || key == "EnvironmentVariables"):
		return variables
	case parent == environment && mayBeBuild && buildSettings[key]:
		return open
	}
	return opaque
}

// isTopLevel also allows for the /Properties prefix, which AWS leaves out but emulators write.
func isTopLevel(path property.Path) bool {
	return len(path) == 1 || len(path) == 2 && path[0] == "Properties"
}

func holdsVariables(lower string) bool {
	return variableHolders[lower] || strings.HasSuffix(strings.TrimSuffix(lower, "override"), "environmentvariables")
}

var sparkVariable = regexp.MustCompile(`^spark\..*Env\.`)

// isRequestHeader finds the headers that API Gateway adds for a backend, which often trusts them.
func isRequestHeader(path property.Path) bool {
	return path.Parent().Last() == "RequestParameters" && strings.Contains(path.Last(), "header.")
}

// conditionKey returns the name to judge a path by. In a policy's condition that is the part after
// the service, so that token.actions.githubusercontent.com:sub stays readable.
func conditionKey(path property.Path) string {
	key := path.Last()
	if len(path) >= 3 && path[len(path)-3] == "Condition" {
		return key[strings.LastIndex(key, ":")+1:]
	}
	return key
}

var (
	pairValues = property.SetOf("value values parametervalue optionvalue stringvalue defaultvalue propertyvalue attributevalue")
	pairLabels = property.SetOf("name key parametername parameterkey optionname headername header propertyname attributename")
	// publicLists end the names of lists whose values are shown even when their labels are unknown.
	publicLists = property.SetOf("tags attributes dimensions filters conditions transformations")
)

func isPairValue(key string) bool { return pairValues[strings.ToLower(key)] }

func pairNames(holder any) []string {
	var names []string
	pair, _ := holder.(map[string]any)
	for key, member := range pair {
		if name, ok := member.(string); ok && pairLabels[strings.ToLower(key)] {
			names = append(names, name)
		}
	}
	return names
}

// secretPair judges the Value of a Name and Value pair by the name beside it. When a list's item
// comes without its name, anything might be in it.
func secretPair(path property.Path, holders []any) bool {
	for _, holder := range holders {
		// Elastic Beanstalk keeps variables among its other options.
		namespace := property.TextAt(holder, "Namespace")
		if strings.HasSuffix(namespace, ":application:environment") ||
			slices.ContainsFunc(pairNames(holder), SecretName) ||
			property.TextAt(holder, "OptionName") == "EnvironmentVariables" ||
			property.TextAt(holder, "OptionName") != "" && namespace == "" ||
			property.TextAt(holder, "IsValueSecret") == "true" {
			return true
		}
	}
	if len(holders) > 0 || !property.IsIndex(path.Parent().Last()) {
		return false
	}
	list := path.Parent().Name()
	words := property.Words(list)
	return list != "ClusterSettings" && (len(words) == 0 || !publicLists[words[len(words)-1]])
}
