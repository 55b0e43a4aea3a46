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
	// open values are shown if they have the form of a plain setting.
	open zone = iota
	// readable values are policies, rules and tags, which are shown whatever their form.
	readable
	// revealed values are those that the user asked to see.
	revealed
	// free text is written for another program. Its keys are shown, and the few values known to be harmless.
	free
	// command lines show only the names of their flags.
	command
	// environment is a property called Environment: variables, or a label such as "prod".
	environment
	// variables is a map or list of variables, whose names are shown.
	variables
	// variable is one item of such a list.
	variable
	// credential values lie under a name like Password; only switches and references are shown.
	credential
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
	if w.reveals != nil && w.reveals(path) && !w.namedSecret(path, holders) {
		return revealed
	}
	switch parent {
	case opaque, command:
		return parent
	case free:
		return w.enterFree(path, holders)
	case variable:
		if variableLabels[lower] {
			return open
		}
		return opaque
	case environment, variables:
		return w.enterVariables(parent, key)
	}
	switch {
	case len(path) == 2 && path[0] == "Policies" && !property.IsIndex(key) && strings.HasPrefix(w.resourceType, "AWS::IAM::"):
		// This is an inline policy's name, and one called read-secrets holds none.
		return readable
	case opaqueNames[lower], sparkVariable.MatchString(key), isTopLevel(path) && key != "" && opaqueByType[w.resourceType] == key:
		return opaque
	case holdsVariables(lower), lower == "arguments" && strings.HasPrefix(w.resourceType, "AWS::Glue::"):
		return variables
	case lower == "environment" || lower == "env":
		return environment
	case isPairValue(key) && (len(holders) > 0 || !w.stored) && secretPair(path, holders):
		return opaque
	case parent == credential, SecretName(conditionKey(path)),
		followsSecretFlag(path, holders),
		isRequestHeader(path), key == "Resource" && path.Parent().Last() == "Auth":
		return credential
	case key == "InvocationEndpoint", key == "Endpoint" && strings.HasPrefix(w.resourceType, "AWS::SNS::"):
		return endpoint
	}
	return w.enterText(parent, path)
}

// enterFree shows the label of a name and value pair, which is as good as a key.
func (w walker) enterFree(path property.Path, holders []any) zone {
	isPair := func(holder any) bool {
		return property.At(holder, "Value") != nil || property.At(holder, "value") != nil
	}
	switch {
	case w.namedSecret(path, holders):
		return opaque
	case isCommand(path.Last()):
		return command
	case pairLabels[strings.ToLower(path.Last())] && slices.ContainsFunc(holders, isPair):
		return open
	}
	return free
}

// namedSecret reports whether a value is called a secret by its path, its label or the flag before it.
// The value of a pair that comes without its label might be.
func (w walker) namedSecret(path property.Path, holders []any) bool {
	labelled := func(holder any) bool { return slices.ContainsFunc(pairNames(holder), SecretName) }
	unlabelled := len(holders) == 0 && !w.stored && property.IsIndex(path.Parent().Last())
	return slices.ContainsFunc(path, SecretName) || followsSecretFlag(path, holders) ||
		isPairValue(path.Last()) && (unlabelled || slices.ContainsFunc(holders, labelled))
}

func followsSecretFlag(path property.Path, holders []any) bool {
	return slices.ContainsFunc(holders, func(holder any) bool { return secretArgument(path, holder) })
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
	return len(holders) == 0 && property.IsIndex(path.Parent().Last()) && !isPublicList(path.Parent().Name())
}
