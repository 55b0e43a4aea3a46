package drift

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSplitListKeepsAGlobsAlternativesTogether(t *testing.T) {
	if diff := cmp.Diff([]string{"{web,api}-*", "db"}, SplitList(" {web,api}-* ,, db,")); diff != "" {
		t.Error(diff)
	}
}

func TestOverlayReplacesNamesAndAccountsAsWholes(t *testing.T) {
	base := Scope{Regions: []string{"eu-west-1"}, StackSets: []string{"base"}, Exclude: []string{"a"}, OUs: []string{"ou-1"}, Role: "auditor"}
	got := base.Overlay(Scope{Stacks: []string{"web"}, Exclude: []string{"b"}, Accounts: []string{"111122223333"}})
	want := Scope{Regions: []string{"eu-west-1"}, Stacks: []string{"web"}, Exclude: []string{"a", "b"}, Accounts: []string{"111122223333"}, Role: "auditor"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
