package all

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/report/advice"
)

const stackID = "arn:aws:cloudformation:eu-west-1:111111111111:stack/app/1"

func finding(kind drift.Kind, changes ...func(*drift.Finding)) drift.Finding {
	f := drift.NewFinding(drift.PlaceOf(stackID), kind, "Web")
	f.ID, f.PhysicalID = "f-1", "/db"
	f.Differences = []drift.Difference{{Path: "/Versioning/Status", Type: drift.NotEqual, Actual: "Suspended"}}
	for _, change := range changes {
		change(&f)
	}
	return f
}

func instance(f *drift.Finding) {
	f.StackSet, f.Admin = "baseline", drift.SetAdmin{Account: "999999999999", Region: "us-east-1", Delegated: true}
}

func differing(differences ...drift.Difference) func(*drift.Finding) {
	return func(f *drift.Finding) { f.Differences = differences }
}

func detail(text string) func(*drift.Finding) { return func(f *drift.Finding) { f.Detail = text } }

func TestSteps(t *testing.T) {
	const redeploy = "aws cloudformation update-stack-instances --stack-set-name baseline --deployment-targets Accounts=111111111111 " +
		"--regions eu-west-1 --region us-east-1 --call-as DELEGATED_ADMIN"
	for name, c := range map[string]struct {
		finding    drift.Finding
		has, lacks []string
	}{
		"a plain stack": {finding(drift.Modified), []string{
			"create-change-set --stack-name " + stackID + " --region eu-west-1", "--deployment-mode REVERT_DRIFT", "UsePreviousValue",
			"CAPABILITY_NAMED_IAM", "every drifted resource", "execute-change-set", "set Versioning/Status to Suspended",
		}, nil},
		"a nested stack": {finding(drift.Modified, func(f *drift.Finding) { f.RootStack = "root" }),
			[]string{"create-change-set --stack-name root", "--include-nested-stacks", "deploy the root stack root"}, []string{stackID, "name app"}},
		"an instance": {finding(drift.Modified, instance), []string{"on the resource itself", "every instance"}, []string{"aws "}},
		"an instance of an unseen StackSet": {finding(drift.Modified, func(f *drift.Finding) { f.Stack = "StackSet-x-1" }),
			[]string{"on the resource itself"}, []string{"aws "}},
		"Control Tower's StackSet": {finding(drift.DivergedInstance, func(f *drift.Finding) { f.StackSet = "AWSControlTowerBP-BASELINE-CONFIG" }),
			[]string{"Control Tower owns"}, []string{"aws ", "accept:"}},
		"Control Tower's stack": {finding(drift.Modified, func(f *drift.Finding) { f.Stack = "StackSet-AWSControlTowerBP-1" }),
			[]string{"Control Tower owns"}, []string{"aws "}},
		"deleted":  {finding(drift.Deleted), []string{"does not bring it back", "Remove Web"}, []string{"aws "}},
		"diverged": {finding(drift.DivergedInstance, instance), []string{redeploy, "account 999999999999", "StackSet's template"}, nil},
		"diverged parameters": {finding(drift.DivergedInstance, instance, differing(drift.Difference{Path: "/ParameterValues/Days"})),
			[]string{"--parameter-overrides"}, nil},
		"outdated": {finding(drift.DivergedInstance, instance, detail("Its StackSet left this instance behind (OUTDATED): not (INOPERABLE).")),
			[]string{"Fix what stopped", redeploy}, []string{"accept:"}},
		"inoperable": {finding(drift.DivergedInstance, instance, detail("Its StackSet left this instance behind (INOPERABLE): x.")),
			[]string{"--retain-stacks"}, []string{"update-stack-instances"}},
		"Init": {finding(drift.UnappliedInit), []string{"Replace the instance", "cfn-init -v --stack app --resource Web --region eu-west-1", "cfn-hup"}, nil},
		"user data": {finding(drift.UnappliedInit, differing(drift.Difference{Path: "/Properties/UserData"})),
			[]string{"runs once"}, []string{"sudo"}},
		"missing":   {finding(drift.MissingReference), []string{"create it again"}, []string{"aws "}},
		"stale":     {finding(drift.StaleReference), []string{"get-parameter-history --name /db"}, nil},
		"no place":  {finding(drift.Modified, func(f *drift.Finding) { f.Place = drift.Place{} }), []string{"change set"}, []string{"aws "}},
		"no Region": {finding(drift.Modified, func(f *drift.Finding) { f.Place = drift.Place{Stack: "app"} }), []string{"--stack-name app"}, []string{"--region"}},
		"values that are not whole": {finding(drift.Modified, differing(
			drift.Difference{Path: "/A", Type: drift.NotEqual, Actual: "x" + mask.Placeholder, Masked: true},
			drift.Difference{Path: "/B", Type: drift.Add, Actual: "beginning", Cut: true},
			drift.Difference{Path: "/C", Type: drift.Remove}, drift.Difference{Path: "/D"},
		)), []string{"set A to the live value, add the live value at B, remove C, match 1 more"}, []string{mask.Placeholder, "beginning"}},
	} {
		t.Run(name, func(t *testing.T) {
			var text string
			for _, s := range steps(c.finding) {
				text += s.Action + ": " + s.Text + "\n" + strings.Join(s.Commands, "\n") + "\n"
			}
			for _, want := range append(c.has, "revert: ", "driftsweep ignore f-1 --reason '…'") {
				if !strings.Contains(text, want) {
					t.Errorf("lacks %q:\n%s", want, text)
				}
			}
			for _, unwanted := range c.lacks {
				if strings.Contains(text, unwanted) {
					t.Errorf("has %q:\n%s", unwanted, text)
				}
			}
		})
	}
}

// commandsNaming returns every kind's commands, other than ignore, for a finding whose names are all the same.
func commandsNaming(name string) (commands []string) {
	for _, kind := range Checks.Kinds() {
		f := finding(kind, func(f *drift.Finding) { f.Stack, f.StackID, f.LogicalID, f.PhysicalID = name, name, name, name })
		if kind == drift.DivergedInstance {
			f.StackSet = name
		}
		for _, s := range steps(f) {
			if s.Action != advice.Ignore {
				commands = append(commands, s.Commands...)
			}
		}
	}
	return commands
}

func TestNamesStayOneWordInAShell(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no POSIX shell")
	}
	// With no PATH and these functions, the commands can do nothing but print their arguments.
	const printers = `PATH=; aws() { printf '%s\n' "$@"; }; sudo() { aws "$@"; }; `
	for _, name := range []string{"a b", "it's", `"; echo x; "`, "$(echo x)", "`echo x`", "a)b", "*", "~", "$HOME", `a\`, "#x", "{a,b}", "--debug", "é"} {
		commands := commandsNaming(name)
		if len(commands) != 9 {
			t.Fatalf("%q: commands = %q", name, commands)
		}
		for _, line := range commands {
			out, err := exec.CommandContext(t.Context(), shell, "-c", printers+strings.TrimPrefix(line, "# ")).CombinedOutput()
			words := strings.Split(string(out), "\n")
			words = slices.DeleteFunc(words, func(word string) bool {
				if strings.HasPrefix(name, "-") {
					return !strings.HasSuffix(word, "="+name)
				}
				return word != name
			})
			want := 1
			if strings.Contains(line, "create-change-set") || strings.Contains(line, "cfn-init") {
				want = 2
			}
			if err != nil || len(words) != want {
				t.Errorf("%s\ngave %q (%v)", line, out, err)
			}
		}
	}
}

func TestNoCommandHasAnUnusableName(t *testing.T) {
	for _, name := range []string{"a" + mask.Placeholder, "cut…", "a\nb", "\x1b[2J", "a\u202eb", "\xff", "file://notes"} {
		if commands := commandsNaming(name); len(commands) > 0 {
			t.Errorf("%q: commands = %q", name, commands)
		}
	}
}

func steps(f drift.Finding) []drift.Step {
	kind, _ := Checks.Kind(f.Kind)
	return advice.Steps(f, kind)
}
