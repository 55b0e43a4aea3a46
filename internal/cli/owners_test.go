package cli

import (
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

const twoOwners = `
owners:
  - {name: payments, match: {stacks: [payments, invoices]}, email: pay@example.com, slack: /driftsweep/pay}
  - {name: ci, match: {stacks: build-*}, teams: /elsewhere/ci}
`

func (d *desk) toOwners() map[string]sim.Publication {
	messages := map[string]sim.Publication{}
	for _, p := range d.server.Published() {
		if owner := p.Attributes["owner"]; p.Topic == demo.OwnerTopic {
			if _, repeated := messages[owner]; repeated {
				d.Errorf("%s got a second message", owner)
			}
			messages[owner] = p
		}
	}
	return messages
}

func TestScanTellsEachOwnerAndReportShowsItsShare(t *testing.T) {
	d := newDesk(t)
	scan := []string{"scan", "--org", "--owner-topic", demo.OwnerTopic}
	d.run(scan...).wantOneLine("nobody to tell")
	d.write(defaultConfig, twoOwners)
	d.run("scan", "--owner-topic", "owners").want(exitCannotRun, "--owner-topic", "not an SNS topic's ARN")
	d.run(scan...).want(exitFindings, "Published to the owner payments.", "Owner: payments", "with no owner")
	d.run(scan...).want(exitFindings)
	messages := d.toOwners()
	pay := messages["payments"]
	if len(messages) != 2 || pay.Attributes["severity"] != "critical" || !strings.Contains(pay.For("email"), "AdministratorAccess") || strings.Contains(pay.For("email"), "build-runners") {
		t.Errorf("%d messages; payments got %+v", len(messages), pay)
	}

	own := d.run("report", "--local", "--owner", "ci", "--format", "json").report()
	if own.Counts.Targets != 1 || own.Counts.Findings != 1 || own.Findings[0].Owner != "ci" {
		t.Errorf("ci's report counts %+v", own.Counts)
	}
	for _, format := range []string{"json", "html", "markdown", "text"} {
		out := d.run("report", "--local", "--owner", "ci", "--format", format, "--verbose").want(exitClean, "build-runners").stdout
		for _, foreign := range []string{"payments", "invoices", "artifacts", demo.Production} {
			if strings.Contains(out, foreign) {
				t.Errorf("ci's %s report mentions %s", format, foreign)
			}
		}
	}
	d.run("report", "--local", "--owner", "CI").wantOneLine("whose owners are ci and payments")
	d.run("report", "--local", "--owner", "").wantOneLine("--owner is empty")
	d.run("report", "--local", "--link").wantOneLine("--format html")
}

func TestTheIgnoreCommandOfAnOwnersMessageHoldsOnlyItsOwnFindings(t *testing.T) {
	d := newDesk(t)
	d.write(defaultConfig, "owners: [{name: staging, match: {accounts: ['"+demo.Staging+"'], stackSets: '*'}}]\n")
	d.run("scan", "--org", "--region", "us-east-1,eu-west-1", "--owner-topic", demo.OwnerTopic).want(exitFindings)
	for line := range strings.Lines(d.toOwners()["staging"].For("email")) {
		if _, command, found := strings.Cut(line, "If it is intended: driftsweep "); found {
			d.run(strings.Fields(strings.Replace(command, "'…'", "intended", 1))...).want(exitClean)
		}
	}
	r := d.run("scan", "--org", "--region", "us-east-1,eu-west-1", "--format", "json").report()
	if slices.ContainsFunc(r.Findings, func(f drift.Finding) bool { return f.Owner == "staging" }) ||
		slices.ContainsFunc(r.Suppressed, func(f drift.Finding) bool { return f.SuppressedBy == drift.ByRule && f.Owner != "staging" }) {
		t.Errorf("the rules are\n%s", d.read(defaultConfig))
	}
}

func TestPushDoctorAndLinksForOwners(t *testing.T) {
	d := newDesk(t).deploy()
	d.write(defaultConfig, twoOwners+"  - {name: nobody}\n")
	d.run("config", "push").want(exitClean, "asked these addresses to confirm", "pay@example.com")
	d.run("doctor", "--notify").want(exitFindings, "not confirmed: pay@example.com", "may not read: /elsewhere/ci", "no email, slack or teams: nobody", "published to 3 owners")
	if test := d.toOwners()["payments"]; test.Attributes["slack"] != "/driftsweep/pay" || !strings.Contains(test.For("email"), "only a test") {
		t.Errorf("payments got %+v", test)
	}

	settings := deployedSettings
	settings.Ownership.Owners = []drift.Owner{{Name: "ci", Match: []drift.OwnerMatch{{Stacks: []string{"build-*"}}}}}
	d.finish("nightly", settings)
	link := strings.TrimSpace(d.run("report", "--owner", "ci", "--link").want(exitClean, "at the latest", "X-Amz-Expires=604800").stdout)
	// The simulator takes only signatures that are in a header.
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Split(link, "?")[0], nil)
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=simulated/20260101/us-east-1/s3/aws4_request")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if page, _ := io.ReadAll(response.Body); !strings.Contains(string(page), "build-runners") || strings.Contains(string(page), "artifacts") {
		t.Errorf("the link opens %.300s", page)
	}
}

func TestAnOwnersShareHoldsNothingOfOtherTeams(t *testing.T) {
	d := newDesk(t)
	d.write(defaultConfig, "owners: [{name: net, match: {stacks: [network, payments-Database-*]}}, {name: shop, match: {stacks: storefront}}]\n")
	tell := []string{"--state", "kept", "--topic", demo.Topic, "--owner-topic", demo.OwnerTopic}
	scan := slices.Concat(wholeDemo, tell)
	d.run(scan...).want(exitFindings)
	if mail := d.toOwners()["net"].For("email"); !strings.Contains(mail, "Imported by: payments-Database-1K2J3H4G5F6D and stacks outside this report") {
		t.Errorf("net got\n%s", mail)
	}

	d.openBucket()
	d.run(append([]string{"recheck", "event.json"}, tell...)...).want(exitFindings, "Published to the owner shop")
	for _, p := range d.server.Published() {
		if strings.Contains(p.Subject, "recheck") && strings.Contains(p.For("email"), "driftsweep report") {
			t.Errorf("a recheck points to a report that is not stored:\n%s", p.For("email"))
		}
	}
	d.server.Edit(func(e *sim.Estate) { e.Stack("storefront").ByHand = nil })
	d.run(append([]string{"recheck", "event.json"}, tell...)...).want(exitClean, "1 resolved")
	if err := os.Remove("kept/state/hash-key.json"); err != nil {
		t.Fatal(err)
	}
	d.run(scan...).want(exitFindings, "new warning")
	for _, name := range format.Formats() {
		out := d.run("report", "--state", "kept", "--owner", "net", "--format", name, "--verbose").want(exitClean, "network").stdout
		for _, foreign := range []string{"storefront", "new warning", "Coverage got worse", "hash-key.json"} {
			if strings.Contains(out, foreign) {
				t.Errorf("net's %s report has %s", name, foreign)
			}
		}
	}
	d.run("report", "--state", "kept", "--owner", "net").want(exitClean, "hash key has changed")
}

func TestIgnoreAsksTheDeploymentForAnOwnerThatNoLocalScanKnows(t *testing.T) {
	d := newDesk(t).deploy()
	d.run("scan", "--stack", "build-runners").want(exitFindings)
	settings := deployedSettings
	settings.Ownership.Owners = []drift.Owner{{Name: "ci", Match: []drift.OwnerMatch{{Stacks: []string{"build-*"}}}}}
	d.finish("nightly", settings)
	d.run("ignore", "--owner", "CI", "--reason", "scaling").wantOneLine(`of the owner "CI"`)
	d.run("ignore", "--owner", "ci", "--reason", "scaling").want(exitClean, "build-runners", "config push")
}
