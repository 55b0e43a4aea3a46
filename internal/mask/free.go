package mask

import (
	"regexp"
	"strings"

	"driftsweep/internal/cfn/property"
)

// No list of patterns finds every secret in text that users write for other programs. Such text is
// told by where it is, in this file, or by its form, in plain.go, and is hidden.

var (
	// freeNames hold scripts, code and payloads.
	freeNames = property.SetOf(`input inputtemplate payload body content data messagebody userparameters result output
		assign zipfile inlinecode functioncode script scripts buildspec templatebody configurationvalues arguments`)
	// freeMaps have keys that the user chose, even where those are spelled as a schema's are.
	freeMaps = property.SetOf(`parameters properties options labels dockerlabels driveropts annotations metadata attributes
		headers definitionsubstitutions providerdetails connectionproperties configurationproperties hyperparameters
		inputparameters jobparameters requestparameters requesttemplates responsetemplates substitutions context`)
	// schemaKey is how resource schemas spell a property, and templates a function. Other keys are the user's.
	schemaKey = regexp.MustCompile(`^(?:Fn::)?[A-Z][A-Za-z0-9]*$|^\d+$`)

	// readableNames hold what AWS itself reads, or people do: rules, patterns, dashboards and DNS records.
	readableNames = property.SetOf("statement dashboardbody resourcerecords rulegroup accessstring routekey")
	// readableWords do the same as a part of any name.
	readableWords = property.SetOf("policy policies pattern tags")
)

// enterText finds the zone of a path that no rule for secrets has claimed.
func (w walker) enterText(parent zone, path property.Path) zone {
	key, holder := strings.ToLower(path.Last()), path.Parent()
	switch {
	case w.isEngineSetting(path):
		return open
	case isPairValue(key) && key != "values" && property.IsIndex(holder.Last()) && (!isPublicList(holder.Name()) || key == "attributevalue"):
		return free
	case parent == readable:
		return readable
	case isTopLevel(path) && (key == "content" || key == "document") && strings.HasSuffix(w.resourceType, "Policy"):
		return readable
	case isCommand(key):
		return command
	case holder.Last() == "States", key == "content" && w.resourceType == "AWS::Lambda::LayerVersion":
		return open
	case freeNames[key], !schemaKey.MatchString(path.Last()) && len(path) > 1, !property.IsIndex(key) && w.isFreeMap(holder):
		return free
	case readableNames[key], readableWords.HasAny(property.Words(path.Last())):
		return readable
	}
	return open
}

func (w walker) isFreeMap(path property.Path) bool {
	name := strings.ToLower(path.Last())
	if name == "configuration" {
		return strings.HasPrefix(w.resourceType, "AWS::CodePipeline::")
	}
	return freeMaps[name] && (len(path) > 1 || name != "properties") && !w.isEngineSetting(path)
}

// isEngineSetting is true inside the parameter group of a database or cache, whose values the service defines.
func (w walker) isEngineSetting(path property.Path) bool {
	return strings.HasSuffix(w.resourceType, "ParameterGroup") && len(path) > 0 &&
		(strings.HasPrefix(path[0], "Parameter") || path[0] == "Properties")
}

// publicLists end the names of lists whose values are shown even when their labels are unknown.
var publicLists = property.SetOf("tags attributes dimensions filters conditions transformations rules taints")

func isPublicList(name string) bool {
	words := property.Words(name)
	return name == "ClusterSettings" || len(words) > 0 && publicLists[words[len(words)-1]]
}

var (
	// harmlessValue is too short or too common to be a secret: a small number, a switch, or a reference.
	harmlessValue = regexp.MustCompile(`(?i)^(?:-?\d{1,5}(?:\.\d{1,3})?|true|false|on|off|none|(?:en|dis)abled?|'?\*'?|\*\*\*\*|\{\{resolve:[^{}\s]+\}\})$`)
	flag          = regexp.MustCompile(`^(-[A-Za-z]|--[a-z]+(?:-[a-z]+)*)(=|$)`)
)

func isHarmless(text string) bool {
	return harmlessValue.MatchString(text) || wholeARN.MatchString(text)
}

// onlyFlag keeps the name of a command's flag, and nothing else.
func onlyFlag(word string) string {
	switch match := flag.FindStringSubmatch(word); {
	case match == nil:
		return Placeholder
	case match[2] == "":
		return word
	default:
		return match[0] + Placeholder
	}
}
