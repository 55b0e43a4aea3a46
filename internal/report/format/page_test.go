//go:build verify

package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"driftsweep/internal/drift"
	"driftsweep/internal/testkit/sample"
)

const (
	matches      = `document.getElementById("matches").textContent`
	fitsTheWidth = `document.documentElement.scrollWidth <= document.documentElement.clientWidth`
)

func texts(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("|")`, selector)
}

func howMany(selector string) string {
	return fmt.Sprintf(`document.querySelectorAll(%q).length`, selector)
}

func choose(field, value string) string {
	return fmt.Sprintf(`(e => { e.value = %q; e.dispatchEvent(new Event("input", {bubbles: true})) })(document.querySelector("[name=%s]"))`, value, field)
}

func TestPageShowsTheSweep(t *testing.T) {
	b := newBrowser(t)
	b.open(b.save(sample.Night()))
	b.expect(texts("h1"), "Drift detected: 6 new, 4 changed (1 critical); 3 not fully checked; 1 resolved")
	b.expect(matches, "12 findings in 9 groups")
	b.expect(howMany("#trend g"), "14")
	b.expect(texts("#map tbody tr:first-child > *"), "prod (111122223333)|1 C +3|✓|")
	b.expect(howMany(".groups .body"), "1") // only the worst group is drawn in full
	steps := sample.Night().Findings[0].NextSteps
	b.expect(texts(".command pre"), steps[0].Commands[0]+"|"+steps[2].Commands[0])
	b.screenshot("light")

	light := b.eval(`getComputedStyle(document.body).backgroundColor`)
	b.prefer("dark")
	b.expect(fmt.Sprintf(`getComputedStyle(document.body).backgroundColor != %q`, light), "true")

	b.openEveryCard()
	b.expect(texts("#findings .card:nth-child(4) mark"), "GetObject|*")
	shown := b.eval(`document.body.innerText`)
	for _, want := range []string{
		"Admin/dana@example.com", "api and web", "no matching CloudTrail event", "REVERT_DRIFT", "known for 12 days, not rechecked",
		"the preset autoscaling", "kms:DescribeKey", "the same policy in another form", "checked again and in sync", "Custom::Seed", "line 12 expired",
	} {
		if !strings.Contains(shown, want) {
			t.Errorf("the page does not show %q", want)
		}
	}
	b.screenshot("dark")
}

func TestPageFilters(t *testing.T) {
	b := newBrowser(t)
	b.open(b.save(sample.Night()))
	for _, c := range []struct{ field, value, want string }{
		{"severity", "high", "6 findings in 3 groups"},
		{"state", "known", "2 findings in 2 groups"},
		{"account", sample.Stack(3, "", "").Account, "2 findings in 2 groups"},
		{"region", "eu-west-1", "3 findings in 2 groups"},
		{"stackSet", "baseline", "5 findings in 2 groups"},
		{"text", "STAGING s3:*", "1 finding in 1 group"},
		{"text", "nowhere", "Nothing matches"},
	} {
		b.eval(choose(c.field, c.value))
		b.expect(matches, c.want)
		b.do(chromedp.Click(chromedp.CSS("#clear")))
		b.expect(matches, "12 findings in 9 groups")
	}
	b.do(chromedp.Click(chromedp.CSS(".tile.critical")))
	b.expect(matches, "1 finding in 1 group")
}

func TestPageWorksByKeyboard(t *testing.T) {
	b := newBrowser(t)
	b.open(b.save(sample.Night()))
	b.press(strings.Repeat(kb.Tab, 15)) // the skip link, the worst finding, six filters, six counts, the map
	b.expect(`document.activeElement.ariaLabel`, "prod (111122223333), us-east-1: 1 critical and 3 less severe")
	b.press(kb.ArrowDown + kb.Enter)
	b.expect(matches, "2 findings in 2 groups")
	b.press(kb.Enter)
	b.expect(texts("#findings details[open] .path"), "/Parameters/VpcId")
	b.press("/images")
	b.expect(matches, "1 finding in 1 group")
}

func TestPageFitsAPhone(t *testing.T) {
	b := newBrowser(t)
	b.do(chromedp.EmulateViewport(375, 740))
	for name, r := range map[string]*drift.Report{"phone": sample.Night(), "phone-large": sample.Organization(40, 2, 8500)} {
		b.open(b.save(r))
		b.screenshot(name)
		b.openEveryCard()
		b.expect(fitsTheWidth, "true")
	}
}

func TestPageKeepsHostileValuesAsText(t *testing.T) {
	b := newBrowser(t)
	b.open(b.save(sample.Hostile()))
	b.openEveryCard()
	b.expect(howMany("img, a:not([href^='#'])"), "0")
	b.expect(`document.querySelector("#findings .path").textContent.includes("</script><img src=x onerror=alert(1)>")`, "true")
	b.expect(`/[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]/.test(document.querySelector("main").textContent)`, "false")
	b.expect(fitsTheWidth, "true")
}

func TestPagePolicyBlocksMarkupAndRequests(t *testing.T) {
	b := newBrowser(t)
	b.open(b.save(sample.Night()))
	b.expect(`(() => { try { document.body.innerHTML = "<b>" } catch (e) { return e.name } })()`, "TypeError")
	b.expect(`new Promise(done => {
		addEventListener("securitypolicyviolation", e => e.effectiveDirective == "img-src" && done(e.disposition))
		new Image().src = "beside-the-page.png"
	})`, "enforce")
	b.settle()
	complaints := strings.Join(b.takeComplaints(), "\n")
	if !strings.Contains(complaints, "request for") || !strings.Contains(complaints, "Content Security Policy") {
		t.Errorf("the other tests would not notice a request or a violation; they saw:\n%s", complaints)
	}
}

func TestPageDrawsALargeReportInSteps(t *testing.T) {
	b := newBrowser(t)
	b.open(b.save(sample.Organization(600, 120, 8500)))
	b.expect(howMany("#findings .card"), "50")
	b.expect(howMany("#map tbody tr"), "10")
	b.screenshot("large")
	b.do(chromedp.Click(chromedp.CSS("#findings .groups > .more")), chromedp.Click(chromedp.CSS("#map .more")))
	b.expect(howMany("#findings .card"), "100")
	b.expect(howMany("#map tbody tr"), "500")
}

func TestPageWithoutFindings(t *testing.T) {
	b := newBrowser(t)
	for want, r := range map[string]*drift.Report{
		"Nothing to check":               sample.Finish(sample.Empty()),
		"No drift detected in 12 stacks": sample.Organization(0, 1, 12),
	} {
		b.open(b.save(r))
		b.expect(texts("h1"), want)
		b.expect(`document.getElementById("findings").checkVisibility()`, "false")
	}
}

// BenchmarkPageOpen runs from navigation to the first paint, with 10,000 findings among 90,000 targets.
func BenchmarkPageOpen(b *testing.B) {
	for _, groups := range []int{200, 10000} {
		b.Run(fmt.Sprint(groups, "-groups"), func(b *testing.B) {
			tab := newBrowser(b)
			address := tab.save(sample.Organization(10000, groups, 80000))
			for b.Loop() {
				tab.open(address)
			}
			tab.expect(howMany("#findings .card"), "50")
		})
	}
}
