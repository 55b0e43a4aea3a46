package judge

import (
	"encoding/json"
	"strings"
	"testing"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

var home = drift.Place{Account: "123456789012", Region: "eu-west-1", Stack: "shop", StackID: "shop-id"}

// shorthand keeps the tables readable.
var shorthand = strings.NewReplacer("HERE", "eu-west-1:123456789012", "'", `"`)

// edit is one difference with no documents, as a StackSet instance gives it.
type edit struct{ resourceType, path, expected, actual string }

func (e edit) resource() drift.Resource {
	return drift.Resource{
		LogicalID: "Thing", Type: "AWS::" + e.resourceType, Status: drift.StatusModified,
		Differences: []drift.Difference{difference(e.path, shorthand.Replace(e.expected), shorthand.Replace(e.actual))},
	}
}

func difference(path, expected, actual string) drift.Difference {
	d := drift.Difference{Path: path, Type: drift.NotEqual, Expected: expected, Actual: actual}
	if expected == property.Absent {
		d.Type = drift.Add
	} else if actual == property.Absent {
		d.Type = drift.Remove
	}
	return d
}

// documents is a resource whose differences are found by position, as CloudFormation finds many.
type documents struct{ resourceType, expected, actual string }

func (d documents) resource() drift.Resource {
	r := drift.Resource{
		LogicalID: "Thing", Type: "AWS::" + d.resourceType, Status: drift.StatusModified,
		Expected: shorthand.Replace(d.expected), Actual: shorthand.Replace(d.actual),
	}
	r.Differences = byPosition(nil, property.Decode(r.Expected), property.Decode(r.Actual))
	return r
}

func byPosition(path property.Path, expected, actual any) []drift.Difference {
	var found []drift.Difference
	switch {
	case identical(expected, actual):
	case isObject(expected) && isObject(actual):
		for _, key := range keysOf(expected, actual) {
			found = append(found, byPosition(path.Child(key), property.At(expected, key), property.At(actual, key))...)
		}
	case isList(expected) && isList(actual):
		for i := range max(sizeOf(expected), sizeOf(actual)) {
			found = append(found, byPosition(path.Item(i), itemAt(asList(expected), i), itemAt(asList(actual), i))...)
		}
	default:
		found = append(found, difference(path.String(), property.Encode(expected), property.Encode(actual)))
	}
	return found
}

type sample interface{ resource() drift.Resource }

func judged(r drift.Resource) (open, proven *drift.Finding) {
	return Resource(mask.New([]byte("key")), home, r)
}

func TestOnlyModifiedAndDeletedAreFindings(t *testing.T) {
	for _, status := range []string{drift.StatusInSync, drift.StatusUnknown, drift.StatusNotChecked} {
		if open, proven := judged(drift.Resource{Status: status}); open != nil || proven != nil {
			t.Errorf("%s gave %v, %v", status, open, proven)
		}
	}
}

func TestAResourceSplitsIntoOpenAndProven(t *testing.T) {
	r := documents{"Lambda::Function",
		`{'Layers':[],'Environment':{'Variables':{'API_KEY':'hush-one','OTHER':'hush-same'}}}`,
		`{'Environment':{'Variables':{'API_KEY':'hush-two','OTHER':'hush-same'}}}`}.resource()
	r.PhysicalID = "https://app:hush@example.com"
	open, proven := judged(r)
	if len(open.Differences) != 1 || open.Severity != drift.High || !open.Differences[0].Masked || open.Differences[0].Fingerprint == "" {
		t.Errorf("open = %+v", open)
	}
	if proven.ID != open.ID || proven.SuppressedBy != drift.ByProof || proven.Reason != reasonEmpty ||
		len(proven.Differences) != 1 || proven.Differences[0].Path != "/Layers" {
		t.Errorf("proven = %+v", proven)
	}
	if all, _ := json.Marshal([]any{open, proven}); strings.Contains(string(all), "hush") {
		t.Errorf("a secret shows in %s", all)
	}
}

func TestModifiedWithNoDifferences(t *testing.T) {
	judge := func(expected, actual string) (open, proven *drift.Finding) {
		r := documents{"SQS::Queue", expected, actual}.resource()
		r.Differences = nil
		return judged(r)
	}
	if open, proven := judge(`{'DelaySeconds':5,'Tags':[]}`, `{'DelaySeconds':'5'}`); open != nil || proven == nil {
		t.Errorf("matching documents gave %+v", open)
	}
	open, _ := judge(`{'DelaySeconds':5,'SqsManagedSseEnabled':true}`, `{'DelaySeconds':5,'SqsManagedSseEnabled':false}`)
	if open.Severity != drift.High || len(open.Differences) != 1 || open.Differences[0].Path != "/SqsManagedSseEnabled" {
		t.Errorf("differing documents gave %+v", open)
	}
	for _, document := range []string{"", "{}", "{'A':", "{'A':'****'}"} {
		if open, proven := judge(document, document); open == nil || proven != nil || open.Fingerprint == "" {
			t.Errorf("the documents %q gave %+v, %+v", document, open, proven)
		}
	}
}

func TestDocumentsThatContradictADifferenceProveNothing(t *testing.T) {
	reordered := documents{"EC2::Instance", `{'SecurityGroupIds':['a','b']}`, `{'SecurityGroupIds':['b','a']}`}.resource()
	reordered.Differences[0].Actual = "c"
	sameOnTheWire := documents{"SQS::Queue", `{'DelaySeconds':5}`, `{'DelaySeconds':6}`}.resource()
	sameOnTheWire.Differences[0].Actual = "5"
	identicalDocuments := documents{"SQS::Queue", `{'DelaySeconds':5}`, `{'DelaySeconds':5}`}.resource()
	identicalDocuments.Differences = []drift.Difference{difference("/DelaySeconds", "5", "6")}
	for _, r := range []drift.Resource{reordered, sameOnTheWire, identicalDocuments} {
		if open, _ := judged(r); open == nil {
			t.Errorf("%+v was set aside", r)
		}
	}
}

func TestAProofThatNeedsTheAccountNeedsToKnowIt(t *testing.T) {
	r := edit{"Lambda::Alias", "/FunctionName", "f", "arn:aws:lambda:::function:f"}.resource()
	if open, _ := Resource(mask.New(nil), drift.Place{}, r); open == nil {
		t.Error("an ARN was matched with no account to compare it with")
	}
}

func TestAnyTwoDocumentsCanBeJudged(t *testing.T) {
	judge := func(expected, actual string) (open, proven *drift.Finding) {
		r := drift.Resource{LogicalID: "Role", Type: "AWS::IAM::Role", Expected: shorthand.Replace(expected), Actual: shorthand.Replace(actual)}
		return Documents(mask.New([]byte("key")), home, drift.UndeclaredAccess, r)
	}
	open, proven := judge("", `{'ManagedPolicyArns':['arn:aws:iam::aws:policy/AdministratorAccess','other'],'Policies':[],'Password':'hush'}`)
	if open.Kind != drift.UndeclaredAccess || open.Severity != drift.Critical || len(open.Differences) != 3 ||
		open.Differences[0].Path != "/ManagedPolicyArns/0" || open.Differences[2].Actual != mask.Placeholder {
		t.Errorf("open = %+v", open)
	}
	if proven.Kind != drift.UndeclaredAccess || proven.Reason != reasonEmpty {
		t.Errorf("proven = %+v", proven)
	}
	if open, proven := judge(`{'Path':'/'}`, `{'Path':'/'}`); open != nil || proven != nil {
		t.Errorf("identical documents gave %+v, %+v", open, proven)
	}
	if open, _ := judge(`{}`, `{'Path':`); open == nil {
		t.Error("a damaged document was taken for an empty one")
	}
}

func TestOnlyTheLikenessLeavesOutTheAccount(t *testing.T) {
	in := func(account string) drift.Difference {
		r := edit{"Lambda::Function", "/Environment/Variables/QUEUE", "a-" + account, "b-" + account}.resource()
		open, _ := Resource(mask.New([]byte("key")), drift.Place{Account: account}, r)
		return open.Differences[0]
	}
	a, b := in("111111111111"), in("222222222222")
	if a.Fingerprint == b.Fingerprint || a.Likeness != b.Likeness || a.Likeness == "" {
		t.Errorf("%+v\n%+v", a, b)
	}
}

// The hashes are stored and named in rules. The first release gave the variable its likeness, and the command its fingerprint.
func TestTheHashesOfAnUnchangedValueNeverChange(t *testing.T) {
	for e, want := range map[edit][2]string{
		{"Lambda::Function", "/Environment/Variables/Q", "a-123456789012", "b-123456789012"}:                    {"1dd12bc0bef41868", "4d89b9eb81b58ec0"},
		{"ECS::TaskDefinition", "/ContainerDefinitions/0/Command", "['run','eu-west-1']", "['go','eu-west-1']"}: {"525a3f3488399cfb", "23b18202cac22d3b"},
	} {
		open, _ := judged(e.resource())
		if d := open.Differences[0]; [2]string{d.Fingerprint, d.Likeness} != want {
			t.Errorf("%s: got %s and %s, want %s", e.path, d.Fingerprint, d.Likeness, want)
		}
	}
}
