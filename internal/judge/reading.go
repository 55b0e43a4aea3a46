package judge

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

// reading says who reads the value at a path, and so which differences cannot matter.
type reading int

const (
	// asProperty is read by an AWS service against its schema. Every general rule applies.
	asProperty reading = iota
	// asPolicy is a policy's Statement or part of one, read by IAM's grammar.
	asPolicy
	// asDocument lies inside JSON with a grammar of its own, such as an event pattern or a state machine.
	// Only white space and the order of keys are known not to matter.
	asDocument
	// asWritten is text for a person or an application, such as a variable's value. Every character counts.
	asWritten
)

var (
	documentNames = property.SetOf(`EventPattern FilterPolicy Pattern Definition DefinitionString Content Body
		DashboardBody Schema Input InputTemplate TemplateBody Payload Document`)
	writtenNames = property.SetOf(`Value Values DefaultValue ParameterValue HeaderValue Key Name Description
		UserData SecretString SearchString MessageBody ZipFile Password UserParameters`)
	// freeFormMaps have keys that the user chose.
	freeFormMaps = property.SetOf(`Variables StageVariables EnvironmentVariables Parameters Properties Options
		DockerLabels Labels DriverOpts DefaultArguments NonOverridableArguments Arguments AdvancedOptions
		RequestTemplates ResponseTemplates RequestParameters ResponseParameters DefinitionSubstitutions
		ConnectionProperties ConfigurationProperties HyperParameters Annotations Metadata Attributes`)
	// schemaKey is how resource schemas spell a property. Other keys are the user's, or a document's.
	schemaKey = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
)

func (s *subject) readingOf(path property.Path) reading {
	for i, key := range path {
		parent, isItem := path[:i], property.IsIndex(key)
		switch {
		case key == "Statement" && holdsPolicy(s.resourceType, parent):
			return asPolicy
		case s.holdsDocument(parent):
			return asDocument
		case isItem && commandLists[parent.Last()], !isItem && s.isFreeForm(parent), writtenNames[key]:
			return asWritten
		case !isItem && i > 0 && !schemaKey.MatchString(key) && !strings.Contains(parent.String(), "Policy"):
			// Redrive, delivery and lifecycle policies have such keys too, but their services convert types.
			return asDocument
		}
	}
	return asProperty
}

func (s *subject) holdsDocument(path property.Path) bool {
	name := path.Last()
	if name == "Schema" && strings.HasPrefix(s.resourceType, "Cognito::") {
		return false
	}
	return documentNames[name] && !holdsPolicy(s.resourceType, path)
}

// documentOf names the outermost document that a path leads into. Keys inside it are the user's, and may be anything.
func documentOf(path property.Path) string {
	if i := slices.IndexFunc(path, func(key string) bool { return documentNames[key] }); i >= 0 {
		return path[i]
	}
	return ""
}

func (s *subject) isFreeForm(path property.Path) bool {
	name := path.Last()
	return freeFormMaps[name] || strings.HasSuffix(name, "Tags") ||
		name == "Environment" && !strings.HasPrefix(s.resourceType, "Lambda::") && !strings.HasPrefix(s.resourceType, "CodeBuild::")
}

// holdsPolicy reports whether the value at a path is an IAM policy, if it has a Statement at all.
func holdsPolicy(resourceType string, path property.Path) bool {
	switch name := path.Last(); name {
	case "", "Content", "Document":
		return strings.HasSuffix(resourceType, "Policy") && !strings.HasPrefix(resourceType, "FMS::")
	default:
		return strings.Contains(name, "Polic") && name != "FilterPolicy"
	}
}

var (
	// meaningfulWhenEmpty do something else when left out: keep the query, allow all egress, use a default.
	meaningfulWhenEmpty = property.SetOf(`SecurityGroupEgress ReplaceKeyPrefixWith ReplaceKeyWith Query Default
		DefaultValue EntryPoint Delimiter FieldDelimiter Separator Input InputTemplate ExcludeCharacters
		PublicAccessCidrs AllowedValues NoDevice`)
	// inertObjects configure nothing when empty. Many other objects act by being there, as WAF's Block does.
	inertObjects = property.SetOf(`Environment VpcConfig VPCConfig Configuration DeadLetterConfig FilterCriteria
		DestinationConfig OnFailure OnSuccess RoutingConfig NotificationConfiguration LifecycleConfiguration
		Metadata ImageConfig RedrivePolicy DeliveryPolicy FilterPolicy AttributeMapping`)
)

// emptyMeansAbsent reports whether a value is absent, or so empty that it might as well be.
func (s *subject) emptyMeansAbsent(path property.Path, value any) bool {
	if value == nil {
		return true
	}
	if property.IsIndex(path.Last()) {
		return s.isBlankItem(path, value)
	}
	name := path.Last()
	if !schemaKey.MatchString(name) || meaningfulWhenEmpty[name] ||
		s.isFreeForm(path.Parent()) || s.readingOf(path.Parent()) != asProperty {
		return false
	}
	switch v := value.(type) {
	case string:
		return v == ""
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !s.emptyMeansAbsent(path.Item(0), item) })
	case map[string]any:
		return (s.isInert(name) || s.onlyGathers(name, v)) && s.hasOnlyEmptyMembers(path, v)
	}
	return false
}

func (s *subject) hasOnlyEmptyMembers(path property.Path, object map[string]any) bool {
	return !slices.ContainsFunc(keysOf(object), func(key string) bool { return !s.emptyMeansAbsent(path.Child(key), object[key]) })
}

// isBlankItem finds what Fn::Split makes of an empty parameter, and an item in which nothing is set.
// In a command, or a list of values to match, an empty item counts.
func (s *subject) isBlankItem(path property.Path, item any) bool {
	list := path.Parent().Last()
	if s.readingOf(path) != asProperty || meaningfulWhenEmpty[list] || !s.isInert(list) && !s.unordered(path.Parent()) {
		return false
	}
	if object, ok := item.(map[string]any); ok {
		return !choosesByPresence(s.resourceType) && !actsWhenBlank[list] && s.hasOnlyEmptyMembers(path, object)
	}
	return item == "" && !strings.Contains(list, "Prefix") && !strings.Contains(list, "Suffix")
}

// actsWhenBlank hold items that select everything, or take defaults, when nothing is set in them.
var actsWhenBlank = property.SetOf("EventSelectors Rules Filters Selectors NetworkInterfaces")

// onlyGathers is true of an object that is nothing but lists, such as {"Include": [], "Exclude": []}.
func (s *subject) onlyGathers(name string, object map[string]any) bool {
	return len(object) > 0 && !choosesByPresence(s.resourceType) && !strings.HasPrefix(name, "Cors") &&
		!slices.ContainsFunc(keysOf(object), func(key string) bool { return !isList(object[key]) })
}

// choosesByPresence is true of types that are configured by which empty object is there.
func choosesByPresence(resourceType string) bool {
	return matchesAny(resourceType, []string{"WAF*", "MediaLive::*"})
}

// notPlural matches names that only happen to end in s, such as Ebs, Tls, Cors and Alias, and selectors such as AllQueryArguments.
var notPlural = regexp.MustCompile(`^.{0,3}s$|(ss|us|is|as|Https)$|^All`)

// isInert also accepts a plural name, which is a map's.
func (s *subject) isInert(name string) bool {
	switch {
	case choosesByPresence(s.resourceType):
		return false
	case name == "CorsConfiguration": // Even an empty one makes an HTTP API drop its backend's CORS headers.
		return s.resourceType == "S3::Bucket"
	}
	return inertObjects[name] || name == "Tags" || strings.HasSuffix(name, "s") && !notPlural.MatchString(name)
}
