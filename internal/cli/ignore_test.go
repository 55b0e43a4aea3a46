package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"driftsweep/internal/drift"
)

// change is one row of saved drift results.
type change struct {
	account                                                int
	stack, logicalID, resourceType, path, expected, actual string
}

// inspect judges the changes under the desk's config, and saves the report as report.json.
func (d *desk) inspect(changes ...change) *drift.Report {
	d.Helper()
	type difference struct{ PropertyPath, DifferenceType, ExpectedValue, ActualValue string }
	type row struct {
		StackID                                string `json:"StackId"`
		LogicalID                              string `json:"LogicalResourceId"`
		ResourceType, StackResourceDriftStatus string
		PropertyDifferences                    []difference
	}
	var rows []row
	for _, c := range changes {
		differenceType := drift.NotEqual
		if c.expected == "null" {
			differenceType = drift.Add
		}
		rows = append(rows, row{
			fmt.Sprintf("arn:aws:cloudformation:us-east-1:%012d:stack/%s/1", c.account, c.stack), c.logicalID, "AWS::" + c.resourceType,
			drift.StatusModified, []difference{{c.path, differenceType, c.expected, c.actual}},
		})
	}
	data, err := json.Marshal(rows)
	if err != nil {
		d.Fatal(err)
	}
	d.stdin = string(data)
	out := d.run("inspect", "-", "--format", "json")
	d.write("report.json", out.stdout)
	return out.report()
}

func (d *desk) accept(args ...string) result {
	return d.run(append([]string{"ignore", "--report", "report.json", "--reason", "fine"}, args...)...)
}

func attached(index int, policy string) change {
	return change{1, "web", "Role", "IAM::Role", fmt.Sprint("/ManagedPolicyArns/", index), "null", "arn:aws:iam::aws:policy/" + policy}
}

func opened(index int, rule string) change {
	return change{1, "web", "Group", "EC2::SecurityGroup", fmt.Sprint("/SecurityGroupIngress/", index), "null", `{"IpProtocol":"tcp",` + rule + "}"}
}

func TestAnAcceptedValueHidesNoOther(t *testing.T) {
	d := newDesk(t)
	d.inspect(attached(1, "AWSXRayDaemonWriteAccess"), opened(1, `"CidrIp":"10.1.0.0/16","FromPort":5432,"ToPort":5432`))
	d.accept("--all").want(exitClean, "2 rules for 2 findings", "web  Role", "web  Group")
	if r := d.inspect(attached(4, "AWSXRayDaemonWriteAccess"), opened(0, `"ToPort":5432,"FromPort":5432,"CidrIp":"10.1.0.0/16"`)); len(r.Findings) > 0 {
		t.Errorf("the same values at other indexes were reported: %+v", r.Findings)
	}
	if out := d.run("config", "check").want(exitClean); strings.Contains(out.stdout, "any value") {
		t.Errorf("a pinned rule was called loose: %s", out.stdout)
	}
	swapped := []change{attached(1, "SecretsManagerReadWrite"), opened(1, `"CidrIp":"203.0.113.0/24","FromPort":0,"ToPort":65535`)}
	if r := d.inspect(swapped...); len(r.Findings) != 2 {
		t.Fatalf("other values were hidden: %+v", r.Suppressed)
	}

	d.accept("--all", "--any-value").want(exitClean, "Later changes")
	if r := d.inspect(attached(1, "AmazonS3FullAccess")); len(r.Findings) > 0 {
		t.Error("--any-value accepted only one value")
	}
	d.run("config", "check").want(exitClean, "The 2 ignore rules at lines", "accept any value")
}

func TestAHiddenValueIsNeverAcceptedBlindly(t *testing.T) {
	d := newDesk(t)
	level := func(to string) change {
		return change{1, "web", "Fn", "Lambda::Function", "/Environment/Variables/LEVEL", "info", to}
	}
	r := d.inspect(level("debug"))
	d.accept(r.Findings[0].ID).wantOneLine("no fingerprint", "--any-value")
	d.inspect(level("debug"), attached(1, "ReadOnlyAccess"))
	d.accept("--all").want(exitClean, "1 rule for 1 finding", "left out")

	d.write(defaultConfig, "reveal:\n  - {stack: web, path: /Environment/Variables/LEVEL}\n")
	if r = d.inspect(level("debug")); r.Findings[0].Differences[0].Actual != "debug" {
		t.Fatalf("not revealed: %+v", r.Findings[0])
	}
	d.accept("--all").want(exitClean)
	if len(d.inspect(level("debug")).Findings) != 0 || len(d.inspect(level("trace")).Findings) != 1 {
		t.Error("the revealed value was not pinned")
	}
}

func TestInspectKeepsHiddenChangesApartAndItsIDsSteady(t *testing.T) {
	d := newDesk(t)
	set := func(account int, to string) change {
		return change{account, "web", "Fn", "Lambda::Function", "/Environment/Variables/A", "a", to}
	}
	first, again := d.inspect(set(1, "b"), set(2, "b"), set(3, "c")), d.inspect(set(1, "b"), set(2, "b"), set(3, "c"))
	if len(first.Groups) != 2 || first.Groups[0].ID != again.Groups[0].ID || strings.Contains(d.read("report.json"), "fingerprint") {
		t.Fatalf("groups: %+v and %+v", first.Groups, again.Groups)
	}
	d.run("inspect", "-").want(exitFindings, "Id: "+first.Groups[0].ID, "Id: "+first.Groups[1].Findings[0])
}

// longBacklog has 300 findings in 120 accounts: one change made everywhere, one in half of them, and 120 of their own.
func longBacklog() []change {
	var all []change
	for account := range 120 {
		all = append(all,
			change{account, "baseline", "Audit", "IAM::Role", "/ManagedPolicyArns/1", "null", fmt.Sprintf("arn:aws:iam::%012d:policy/Scanner", account)},
			change{account, fmt.Sprint("app-", account), "Worker", "Lambda::Function", "/MemorySize", "128", fmt.Sprint(256 + account)})
		if account%2 == 0 {
			all = append(all, change{account, "network", "Logs", "Logs::LogGroup", "/RetentionInDays", "90", "7"})
		}
	}
	return all
}

func TestABacklogIsAcceptedInOneCommand(t *testing.T) {
	d := newDesk(t)
	d.inspect(longBacklog()...)
	d.accept("--all", "--dry-run").want(exitClean, "each:", "Would add 122 rules for 300 findings")
	d.accept("--stack", "app-1?", "--stack", "network", "--max-severity", "low", "--dry-run").want(exitClean, "for 10 findings")
	d.accept("--owner", "nobody").wantOneLine(`of the owner "nobody"`)
	d.accept("--owner", "").wantOneLine("--owner is empty")
	d.accept().wantOneLine("say which findings")
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Fatalf("files were written: %v", entries)
	}

	d.accept("--all", "--by", "Platform", "--ticket", "OPS-7", "--until", "2999-01-01").want(exitClean)
	lines := strings.Count(d.read(defaultConfig), "\n")
	if t.Logf("%d lines", lines); lines > 160 {
		t.Errorf("the rules take %d lines", lines)
	}
	r := d.inspect(longBacklog()...)
	if len(r.Findings) > 0 || len(r.Suppressed) != 300 || r.Rules.Ignore[0].Ticket != "OPS-7" ||
		r.Suppressed[0].Reason != "fine (until 2999-01-01, by Platform, ticket OPS-7)" {
		t.Errorf("%d open, and suppressed %+v", len(r.Findings), r.Suppressed[0])
	}
	// Another account's policy is another value, although the rule names each account's own.
	foreign := longBacklog()[0]
	foreign.account++
	if len(d.inspect(foreign).Findings) != 1 {
		t.Error("another account's policy was hidden")
	}
}

func TestIgnoreCommandsSideBySideLoseNoRule(t *testing.T) {
	d := newDesk(t)
	var commands sync.WaitGroup
	for _, f := range d.inspect(longBacklog()[:12]...).Findings {
		commands.Go(func() { d.accept(f.ID).want(exitClean) })
	}
	commands.Wait()
	d.run("config", "check").want(exitClean, "12 ignore rules")
	if entries, _ := os.ReadDir("."); len(entries) != 2 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestNarrowedScansLeaveEveryOpenFindingWithinReach(t *testing.T) {
	d := newDesk(t)
	d.write(defaultConfig, "presets: autoscaling")
	whole := d.run("scan", "--format", "json").report()
	for range 15 {
		d.run("scan", "--stack", "build-runners").want(exitClean)
	}
	d.run("ignore", whole.Groups[0].ID, "--reason", "x", "--dry-run").want(exitClean, whole.Findings[0].ID, whole.Findings[1].ID)
	d.run("ignore", whole.Findings[0].ID, "--reason", "x").want(exitClean, "for 1 finding")
	d.run("ignore", "--all", "--reason", "x").want(exitClean, "for 1 finding", whole.Findings[1].ID)
	d.run("scan").want(exitClean)
}
