package judge

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

// A safeguard is known by words in its name, so that services which no table lists are rated too.
type safeguard struct {
	// phrases are separated by spaces, and the words in one by hyphens.
	phrases string
	off     rating
	// alsoBelow extends it to the settings inside an object of that name.
	alsoBelow bool
}

var encryptionOff = high("encryption turned off")

// removableEncryption lists where an update can take encryption, or the user's key, away. Elsewhere it is
// fixed at creation or, as in S3, always on, so a missing value is one that the service did not return.
var removableEncryption = in(table{
	`SNS::* SQS::* Logs::* Kinesis* Lambda::* CloudTrail::* SecretsManager::* Athena::* Glue::* DynamoDB::* Events::*
		Pipes::* Scheduler::* StepFunctions::* CodeBuild::* CodePipeline::* Config::* ECS::* SES::* SSM::* Synthetics::*
		CloudFront::* ApiGateway::* EC2::LaunchTemplate`: "*",
	"S3::Bucket": "KMSMasterKeyID ReplicaKmsKeyID",
})

var safeguards = []safeguard{
	{"public-access-block block-public ignore-public restrict-public", critical("public access is no longer blocked"), true},
	{"deletion-protection delete-protection termination-protection termination-protected deletion-protected disable-api-termination object-lock lock-configuration",
		high("deletion protection turned off"), true},
	{"rotation rotate", medium("rotation turned off"), true},
	{"bucket-key slow-query general-log", medium("a setting was turned off"), false},
	{"encryption encrypted encrypt sse kms", encryptionOff, true},
	{"ssl tls https secure-transport truststore", high("encryption in transit is no longer required"), false},
	{"logging log logs audit trail global-service-events management-events", high("logging turned off"), true},
	{"versioning point-in-time backup backups snapshot-retention", high("backups or versioning turned off"), true},
	{"mfa authentication auth authorizer authorization api-key-required advanced-security permissions-boundary",
		high("an access check turned off"), true},
	{"web-acl waf", high("the web application firewall was detached"), false},
	{"scan-on-push drop-invalid-header readonly-root code-signing acceptance-required enforce origin-access", high("a protection turned off"), false},
	{"multi-az automatic-failover", medium("failover turned off"), false},
}

var (
	onWords  = property.SetOf("true enabled enable on 1 yes required active enforced always")
	offWords = property.SetOf("false disabled disable off 0 no none suspended inactive optional unencrypted plaintext")
	// switchWords name the part of a safeguard that turns it on, or without which it cannot work.
	switchWords = property.SetOf("enabled enable status state level mode algorithm type types destination bucket arn driver id")
	// inverted names turn a safeguard off by being true.
	inverted = property.SetOf("disable disabled skip bypass delete unencrypted insecure unauthenticated anonymous")
	// uninverted words cancel that, as in DisableApiTermination.
	uninverted = property.SetOf("termination protection")
	// detailWords end the name of a detail, without which the safeguard still works.
	detailWords = property.SetOf("prefix format window seconds interval cookies description")
)

// rateSwitch rates a setting that went from on to off, or back.
func rateSwitch(c change, name string) rating {
	expected, actual := c.texts()
	expected, actual = lowerASCII(expected), lowerASCII(actual)
	wasOff, isOff := offWords[expected] || c.expected == nil || c.expected == "", offWords[actual] || c.actual == nil || c.actual == ""
	if wasOff == isOff {
		return rating{}
	}
	words := property.Words(name)
	if len(words) == 0 || detailWords[words[len(words)-1]] {
		return rating{}
	}
	guard, guarded := safeguardNamed(words, false)
	if !guarded && switchWords.HasAny(words) {
		// What holds a bare switch says what it turns on, as in Unauthenticated/Enabled.
		words = append(words, property.Words(c.path.Parent().Name())...)
		guard, guarded = safeguardNamed(property.Words(strings.Join(c.path.Parent(), " ")), true)
	}
	negated := inverted.HasAny(words) && !uninverted.HasAny(words)
	switch {
	case name == "Value" && c.path[0] == "LoadBalancerAttributes" && expected == "true":
		return high("an attribute turned off, perhaps deletion protection or logging")
	case guarded && isOff != negated:
		return guard.off
	case guarded && (onWords[actual] || negated):
		return low("a safeguard was turned on")
	case isOff && !negated && onWords[expected] && expected != "1" && !c.removed():
		return medium("a setting was turned off")
	}
	return rating{}
}

func safeguardNamed(words []string, asAncestor bool) (safeguard, bool) {
	name := "-" + strings.Join(words, "-") + "-"
	for _, guard := range safeguards {
		mentioned := func(phrase string) bool { return strings.Contains(name, "-"+phrase+"-") }
		if (guard.alsoBelow || !asAncestor) && slices.ContainsFunc(strings.Fields(guard.phrases), mentioned) {
			return guard, true
		}
	}
	return safeguard{}, false
}
