package all

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
)

const setTemplate = `
Description: Café
Parameters:
  Days: {Type: Number, Default: 30}
  Zones: {Type: CommaDelimitedList, Default: "a, b"}
  Key: {Type: String, NoEcho: true}
Resources:
  Logs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref Days, LogGroupClass: STANDARD, KmsKeyId: !GetAtt Kms.Arn}
`

const (
	classDiffers = "medium diverged-instance /Resources/Logs/Properties/LogGroupClass"
	daysDiffer   = "medium diverged-instance /ParameterValues/Days"
	onlyBehind   = "low diverged-instance /Status"
)

var otherClass = strings.Replace(setTemplate, "STANDARD", "INFREQUENT_ACCESS", 1)

func TestDivergedTemplate(t *testing.T) {
	scenario(t, "shown, remembered, then resolved", func(t *testing.T, w *world) {
		w.set.Template = setTemplate
		w.instance("a", otherClass)
		f := w.expect(w.sweep(), classDiffers)
		if d := f.Differences[0]; d.Expected != "STANDARD" || d.Actual != "INFREQUENT_ACCESS" || d.Masked {
			t.Errorf("difference = %+v", d)
		}
		if diff := cmp.Diff(f, w.expect(w.sweep(), classDiffers)); diff != "" {
			t.Error(diff)
		}
		w.expectCalls(map[string]int{"Describe": 1})

		w.set.Template = otherClass
		c := w.sweep()
		w.expect(c)
		w.expectClears(c, f, true)
		w.expectCalls(map[string]int{"Describe": 1})

		w.set.Template = setTemplate + "  Topic: {Type: 'AWS::SNS::Topic'}"
		w.expect(w.sweep(), classDiffers+" /Resources/Topic")
	})
	scenario(t, "the same meaning in JSON", func(_ *testing.T, w *world) {
		w.set = cloud.StackSetDetail{Template: setTemplate, Parameters: values("Key=****")}
		w.instance("a", `{"AWSTemplateFormatVersion": "2010-09-09", "Resources": {"Logs": {"Properties": {
			"KmsKeyId": {"Fn::GetAtt": ["Kms", "Arn"]}, "LogGroupClass": "STANDARD", "RetentionInDays": {"Ref": "Days"}},
			"Type": "AWS::Logs::LogGroup"}}, "Description": "Caf??", "Parameters": {"Key": {"Type": "String", "NoEcho": "true"},
			"Zones": {"Type": "CommaDelimitedList", "Default": "a, b"}, "Days": {"Type": "Number", "Default": "30"}}}`,
			"Days=30", "Zones=a,b", "Key=****")
		w.expect(w.sweep())
		w.expectCalls(map[string]int{"Describe": 1, "Template": 1})
	})
	scenario(t, "a description alone is low", func(_ *testing.T, w *world) {
		w.set.Template = setTemplate
		w.instance("a", strings.Replace(setTemplate, "Café", "Logs", 1))
		w.expect(w.sweep(), "low diverged-instance /Description")
	})
	scenario(t, "a transform leaves only parameters to compare", func(_ *testing.T, w *world) {
		w.set.Template = setTemplate
		w.instance("a", otherClass)
		f := w.expect(w.sweep(), classDiffers)
		w.set.Template = "Transform: AWS::LanguageExtensions" + setTemplate
		c := w.sweep()
		w.expect(c, "note "+noteNoBaseline)
		w.expectClears(c, f, false)
		w.instance("a", otherClass, "Days=7")
		w.expect(w.sweep(), daysDiffer, "note "+noteNoBaseline)
	})
	scenario(t, "the StackSet moves on during the sweep", func(_ *testing.T, w *world) {
		w.set.Template = setTemplate
		w.instance("a", setTemplate)
		job := w.plan()
		w.instance("a", otherClass)
		w.expect(w.conclude(w.examine(job)), "note "+noteUnsettled)
	})
	scenario(t, "the differences are capped, the last one still counts", func(t *testing.T, w *world) {
		w.set.Template = setTemplate
		body := setTemplate
		for i := range 40 {
			body += fmt.Sprintf("  T%02d: {Type: 'AWS::SNS::Topic'}\n", i)
		}
		w.instance("a", body)
		before := w.sweep().Findings[0].Differences
		w.instance("a", strings.Replace(body, "T39", "T99", 1))
		after := w.sweep().Findings[0].Differences
		if len(before) != maxDifferences || before[maxDifferences-1].Fingerprint == after[maxDifferences-1].Fingerprint {
			t.Errorf("%d differences, ending in %+v", len(before), before[len(before)-1])
		}
	})
}

func TestOverrides(t *testing.T) {
	scenario(t, "a declared one is asked about once", func(_ *testing.T, w *world) {
		w.set.Template = setTemplate
		w.instance("a", setTemplate, "Days=7").overrides = values("Days=7")
		w.expect(w.sweep())
		time.Sleep(30 * 24 * time.Hour)
		w.expect(w.sweep())
		w.expectCalls(map[string]int{"Describe": 1})

		w.instance("a", setTemplate, "Days=1")
		w.expect(w.sweep(), daysDiffer)
	})
	scenario(t, "declaring the value later resolves the finding", func(_ *testing.T, w *world) {
		w.set.Template = setTemplate
		s := w.instance("a", setTemplate, "Days=7")
		f := w.expect(w.sweep(), daysDiffer)
		w.expect(w.sweep(), daysDiffer)
		w.expectCalls(map[string]int{"Describe": 1})

		time.Sleep(24 * time.Hour)
		w.failing["Overrides"] = errDenied
		w.expect(w.sweep(), daysDiffer)
		s.overrides, w.failing["Overrides"] = values("Days=7"), nil
		c := w.sweep()
		w.expect(c)
		w.expectClears(c, f, true)
	})
	scenario(t, "unanswered is unchecked", func(_ *testing.T, w *world) {
		w.set.Template = setTemplate
		w.instance("a", setTemplate, "Days=7")
		f := w.expect(w.sweep(), daysDiffer)
		w.instance("a", setTemplate, "Days=8")
		w.instance("b", setTemplate, "Days=8")
		w.failing["Overrides"] = errDenied
		c := w.sweep()
		w.expect(c, "note "+noteOverridesUnread+deniedSuffix)
		w.expectClears(c, f, false)
		w.expectCalls(map[string]int{"Describe": 1, "Template": 2, "Overrides": 1})
	})
	scenario(t, "Conclude resumes", func(t *testing.T, w *world) {
		w.set.Template = setTemplate
		for _, name := range strings.Fields("a b c d e") {
			w.instance(name, setTemplate, "Days=7").overrides = values("Days=7")
		}
		result := w.examine(w.plan())
		c, done, err := w.runner.Conclude(t.Context(), check.Harvest{Results: []check.Result{result}, Until: time.Now().Add(2 * time.Second)})
		if w.expect(&c, "note "+noteOverridesUnread); done || err != nil || !strings.Contains(c.Notes[0].Text, "3 stacks") {
			t.Errorf("done = %v, error = %v, notes = %v", done, err, c.Notes)
		}
		w.expect(w.conclude(result))
		w.expectCalls(map[string]int{"Describe": 1, "Template": 5, "Overrides": 5})
	})
}

func TestLeftBehind(t *testing.T) {
	scenario(t, "readable", func(t *testing.T, w *world) {
		w.set.Template = setTemplate
		w.instance("same", setTemplate).instance.Status = "OUTDATED"
		s := w.instance("old", otherClass)
		s.instance.Status, s.instance.StatusReason = "OUTDATED", "Account gate check failed"
		if f := w.expect(w.sweep(), classDiffers); !strings.Contains(f.Detail, "behind (OUTDATED): Account gate check failed") {
			t.Errorf("detail = %q", f.Detail)
		}
	})
	scenario(t, "near misses", func(_ *testing.T, w *world) {
		w.set.Template = setTemplate
		var unreachable []check.Subject
		for _, status := range []string{"PENDING", "RUNNING", "SKIPPED_SUSPENDED_ACCOUNT"} {
			s := w.instance(status, otherClass)
			s.instance.Status, s.instance.DetailedStatus = "OUTDATED", status
			unreachable = append(unreachable, s.subject())
		}
		w.expect(w.sweep(), "note "+noteUnsettled)
		w.expect(w.conclude(check.Result{}, append(unreachable, check.Subject{Instance: &cloud.Instance{Status: "OUTDATED"}})...))
	})
	scenario(t, "losing access resolves no divergence", func(t *testing.T, w *world) {
		w.set.Template = setTemplate
		s := w.instance("a", otherClass)
		diverged := w.expect(w.sweep(), classDiffers)

		s.instance.Status = "INOPERABLE"
		c := w.conclude(check.Result{}, s.subject())
		behind := w.expect(c, onlyBehind, "note "+noteUnreachable)
		if behind.ID == diverged.ID || c.Notes[0].Warning {
			t.Errorf("id %s, notes %v", behind.ID, c.Notes)
		}
		w.expectClears(c, diverged, false)
		w.expectClears(w.sweep(), behind, true)

		w.failing["Describe"] = errDenied
		w.expect(w.sweep(), onlyBehind, "note "+noteStacksUnread+deniedSuffix)

		s.instance.Status = "CURRENT"
		c = w.conclude(check.Result{}, s.subject())
		w.expectClears(c, behind, true)
		w.expectClears(c, diverged, false)
		w.expectClears(w.conclude(check.Result{}), behind, false)
	})
}
