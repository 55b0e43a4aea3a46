//go:build verify

package format_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"driftsweep/internal/cli"
	"driftsweep/internal/clock"
	"driftsweep/internal/drift"
	"driftsweep/internal/testkit/sample"
)

const openTitles = "#findings details[open] > summary strong"

func (b *browser) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
	b.settle()
}

func (b *browser) back() {
	b.Helper()
	b.eval(`new Promise(done => { addEventListener("popstate", done, {once: true}); history.back() })`)
	b.settle()
}

// shows checks the visible text of the first element that matches.
func (b *browser) shows(selector string, has []string, lacks ...string) {
	b.Helper()
	text := b.eval(fmt.Sprintf(`(e => e.checkVisibility() ? e.innerText : "")(document.querySelector(%q))`, selector))
	for _, want := range has {
		if !strings.Contains(text, want) {
			b.Errorf("%s does not show %q:\n%.1500s", selector, want, text)
		}
	}
	for _, unwanted := range lacks {
		if strings.Contains(text, unwanted) {
			b.Errorf("%s shows %q:\n%.1500s", selector, unwanted, text)
		}
	}
}

func named(r *drift.Report, logicalID, account string) *drift.Finding {
	for i, f := range r.Findings {
		if f.LogicalID == logicalID && f.AccountName == account {
			return &r.Findings[i]
		}
	}
	panic("no " + logicalID + " in " + account)
}

func TestPageCommandsBelongToTheFindingShown(t *testing.T) {
	b, r := newBrowser(t), sample.Night()
	prod, staging, data := named(r, "AuditRole", "prod"), named(r, "AuditRole", "staging"), named(r, "AuditRole", "data")
	b.open(b.save(r) + "#account=" + staging.Account + "&text=AuditRole")
	b.shows("#findings", []string{staging.Stack, "ignore " + staging.ID, "audit-" + staging.Account, "1 of 4 findings"}, prod.Account, prod.ID, "ignore g-")
	b.screenshot("filtered")

	b.eval(choose("account", ""))
	b.click(".place > [data-id=" + data.ID + "]")
	b.shows(".particulars", []string{data.Stack, "ignore " + data.ID, "audit-" + data.Account, "ignore g-"}, staging.Account, staging.ID)
	b.expect("location.hash", "#finding="+data.ID+"&text=AuditRole")
	b.screenshot("member")
}

func TestPageStartsWithTheWorstEvenWhenItIsKnown(t *testing.T) {
	b, r := newBrowser(t), sample.Night()
	named(r, "BastionAccess", "prod").State = drift.Known
	b.open(b.save(sample.Finish(r)))
	b.shows("#foremost", []string{"BastionAccess", "critical, known", "prod (111122223333), us-east-1, stack network", "Admin/dana@example.com"})
	b.expect(`document.getElementById("foremost").getBoundingClientRect().bottom < innerHeight`, "true")
	b.click("#foremost a")
	b.shows(openTitles, []string{"BastionAccess"})
}

func TestPageKeepsItsViewInTheAddress(t *testing.T) {
	b, r := newBrowser(t), sample.Night()
	const severity = `document.querySelector("[name=severity]").value`
	b.open(b.save(r))
	b.eval(choose("severity", "high"))
	b.click("#findings .card:nth-child(2) > summary")
	address, opened := b.eval("location.href"), b.eval(texts(openTitles))
	if !strings.Contains(address, "#finding=f-") || !strings.HasSuffix(address, "&severity=high") {
		t.Errorf("the address is %s", address)
	}
	b.eval(choose("severity", "low"))
	b.expect("location.hash", "#severity=low")
	for _, again := range []func(){b.back, func() { b.do(chromedp.Reload()) }} {
		again()
		b.expect(severity, "high")
		b.expect(matches, "6 findings in 3 groups")
		b.expect(texts(openTitles), opened)
	}
	b.back()
	b.back()
	b.expect(severity, "")
	b.expect(matches, "12 findings in 9 groups")
}

func TestPageOpensALinkToAnyFinding(t *testing.T) {
	b, large, night := newBrowser(t), sample.Organization(3000, 120, 0), sample.Night()
	members := large.Groups[len(large.Groups)-1].Findings
	last := members[len(members)-1]
	b.open(b.save(large) + "#finding=" + last + "&text=nowhere")
	b.shows("details[open] .particulars", []string{"ignore " + last})
	b.expect(`Math.abs(document.querySelector("details[open]").getBoundingClientRect().top) < 50`, "true")

	b.open(b.save(night) + "#finding=" + night.Resolved[0].ID)
	b.shows("#resolved details[open]", []string{"/Timeout"})
	b.eval(`location.hash = "finding=f-gone"`)
	b.settle()
	b.shows("#missing", []string{"no finding f-gone"})
}

func TestPageFiltersNarrowEverySection(t *testing.T) {
	b, r := newBrowser(t), sample.Night()
	locked := sample.Stack(7, "", "")
	r.Targets = append(r.Targets, drift.Target{Place: locked, Status: drift.Unchecked, Reason: "cannot assume the role"})
	b.open(b.save(sample.Finish(r)))
	b.eval(choose("account", sample.Stack(1, "", "").Account))
	b.expect(texts(".tile b"), "0|2|0|1|0|1")
	b.expect(texts("#map tbody th"), "staging (111123233434)")
	b.shows("main", []string{"Handler", "Summary only", "not filtered"}, "Could not be checked", "Suppressed", "Not covered", "prod (")

	b.eval(choose("account", locked.Account))
	b.expect(texts(".tile b"), "0|0|0|0|1|0")
	b.shows("#unchecked", []string{"cannot assume"}, "being updated")

	b.click("#clear")
	b.click(`#map [aria-label^="data (111124243535), us-west-2"]`)
	b.openEveryCard()
	b.shows("#unchecked", []string{"ingest", "1 of 2"}, "alerts", "cannot assume", "SigningKey")

	// A filter hides findings, which must not turn their account into a tick.
	b.click("#clear")
	b.eval(choose("severity", "critical"))
	b.expect(howMany("#map .clean"), "0")
	b.expect(texts(".tile b"), "1|0|0|0|4|0")
}

// The other tests use samples, which can lack what the engine has come to put in a report.
func TestPageDrawsARealSweep(t *testing.T) {
	var out strings.Builder
	app := cli.App{Stdout: &out, Stderr: io.Discard, Clock: clock.Fast(time.Now(), 200)}
	app.Run(t.Context(), []string{"demo", "--format", "json"})
	var r drift.Report
	if err := json.Unmarshal([]byte(out.String()), &r); err != nil {
		t.Fatal(err)
	}
	b := newBrowser(t)
	b.open(b.save(&r))
	b.shows("body", []string{r.Groups[0].Title, "In depth: ", "Skipped"})
}

func TestPageFiltersByOwner(t *testing.T) {
	b, r := newBrowser(t), sample.Night()
	b.open(b.save(r))
	b.expect(`document.querySelector("[name=owner]").checkVisibility()`, "false")

	bastion := named(r, "BastionAccess", "prod")
	bastion.Owner, bastion.ConstructPath = "network & co", "Network/Bastion/Resource"
	r.Targets = append(r.Targets,
		drift.Target{Place: bastion.Place, Status: drift.Unchecked, Reason: "ours"},
		drift.Target{Place: sample.Stack(7, "", ""), Status: drift.Unchecked, Reason: "a whole account"})
	b.open(b.save(sample.Finish(r)))
	b.eval(choose("owner", bastion.Owner))
	b.do(chromedp.Reload())
	b.expect(matches, "1 finding in 1 group")
	b.shows("main", []string{bastion.ConstructPath, "ours", "a whole account"}, "being updated")
	b.eval(choose("owner", "(no owner)"))
	b.expect(matches, "11 findings in 8 groups")
}

func TestPageSearchesWhatIsNotOpen(t *testing.T) {
	b := newBrowser(t)
	b.open(b.save(sample.Night()))
	for text, want := range map[string]string{
		"another form": "1 suppressed", "/Timeout": "1 resolved", "SigningKey": "1 not fully checked", "Custom::Seed": "1 skipped or not covered in full",
	} {
		b.eval(choose("text", text))
		b.expect(matches, "No open finding matches")
		b.expect(texts("#elsewhere a"), want)
	}
}

func TestPagePrintsEverythingOrSaysWhatItLeftOut(t *testing.T) {
	b := newBrowser(t)
	b.open(b.save(sample.Organization(600, 60, 8500)))
	b.eval(`addEventListener("beforeprint", () => window.printed = ["#findings details[open] .body", "#findings .place", "#map tbody tr"]
		.map(selector => document.querySelectorAll(selector).length))`)
	if _, err := chromedp.Call(b.ctx, page.PrintToPDF, page.PrintToPDFParams{PageRanges: "1"}); err != nil {
		t.Fatal(err)
	}
	b.expect("printed", "60,600,500")
	b.expect(howMany("#findings .body"), "1")

	b.open(b.save(sample.Organization(2050, 1, 0)))
	b.eval(`dispatchEvent(new Event("beforeprint"))`)
	b.shows("#findings .warning", []string{"50 more are not printed"})
}

func TestPageListsForAuditorsAreWhole(t *testing.T) {
	b, r := newBrowser(t), sample.Empty()
	for i := range 130 {
		place := sample.Stack(i, "us-east-1", "app")
		f := sample.Finding(place, drift.Modified, "Role", "AWS::IAM::Role", sample.Change("/Path", "/a/", "/b/", drift.High, ""))
		f.SuppressedBy, f.Reason = drift.ByRule, []string{"approved in SEC-1", "a migration"}[i%2]
		r.Suppressed = append(r.Suppressed, f)
		r.Targets = append(r.Targets, drift.Target{Place: place, Status: drift.Unchecked, Reason: "stack " + place.StackID + " is busy"})
	}
	b.open(b.save(sample.Finish(r)))
	b.expect(texts("#suppressed .badge"), "high|high")
	b.shows("#suppressed summary", []string{"65 findings"}, "; ")
	b.click("#unchecked summary")
	b.click("#unchecked .body .more")
	b.expect(howMany("#unchecked .place"), "130")
	b.shows("#unchecked", []string{r.Targets[129].Reason})
}

func TestPageShowsEachChangedPartOfALongDocument(t *testing.T) {
	policy := func(widened ...int) string {
		statements := make([]string, 60)
		for i := range statements {
			statements[i] = fmt.Sprintf(`{"Sid":"S%d","Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::bucket-%d/*"}`, i+1, i+1)
		}
		for _, n := range widened {
			statements[n-1] = strings.Replace(statements[n-1], "GetObject", "*", 1)
		}
		return `{"Statement":[` + strings.Join(statements, ",") + `]}`
	}
	b, r := newBrowser(t), sample.Empty()
	change := sample.Change("/PolicyDocument", "", "", drift.High, "IAM permissions widened")
	// Each part stops short on one side, as a cut at a fixed length leaves it.
	excerpt := func(text string) string {
		_, later, _ := strings.Cut(text, "bucket-54")
		return text[:200] + "…" + later[:150] + "…"
	}
	change.Expected, change.Actual = excerpt(policy()), excerpt(policy(2, 55))
	change.Cut = true
	r.Findings = []drift.Finding{sample.Finding(sample.Stack(0, "us-east-1", "app"), drift.Modified, "Policy", "AWS::IAM::ManagedPolicy", change)}
	b.open(b.save(sample.Finish(r)))
	b.screenshot("long-document")
	b.expect(texts("mark"), "GetObject|GetObject|*|*")
	b.shows(".difference", []string{"bucket-2/", "bucket-55/", "too long to show whole"})

	const abridged = `{"Statement":[{"Action":"s3:%[1]s","Sid":"S2"},"… 52 unchanged",{"Action":"s3:%[1]s","Sid":"S55","…":"…"}]}`
	change.Expected, change.Actual = fmt.Sprintf(abridged, "GetObject"), fmt.Sprintf(abridged, "*")
	r.Findings[0].Differences[0] = change
	b.open(b.save(sample.Finish(r)))
	b.expect(texts("mark"), "GetObject|GetObject|*|*")
	b.expect(texts(".side.critical .cut"), "… 52 unchanged|…")
}

func TestPageSmallCourtesies(t *testing.T) {
	b := newBrowser(t)
	b.open(b.save(sample.Night()))
	b.click(".command button")
	b.expect(`new Promise(done => {
		const copy = document.querySelector(".command button"), seen = new Set();
		setInterval(() => { seen.add(copy.textContent.replace("Selected", "Copied")); if (seen.has("Copied") && copy.textContent == "Copy") done("reset") }, 20);
		setTimeout(() => done([...seen]), 20000);
	})`, "reset")
	b.click("[name=text]")
	b.press("bastion")
	b.expect(texts(openTitles), "BastionAccess (EC2::SecurityGroup) was modified")
	b.back()
	b.expect(`document.querySelector("[name=text]").value`, "")
	b.expect(texts("#trend .key span"), "critical|high|medium|low|incomplete sweep")
}
