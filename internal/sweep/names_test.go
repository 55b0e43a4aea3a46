package sweep_test

import (
	"fmt"
	"strings"
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/format"
	"driftsweep/internal/sim"
)

func (w *world) wantShown(r *drift.Report, parts ...string) {
	w.Helper()
	var out strings.Builder
	if err := format.Write(&out, format.Text, r, format.Options{Verbose: true}); err != nil {
		w.Fatal(err)
	}
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(out.String(), text) == absent {
			w.Errorf("want %q in\n%s", part, &out)
		}
	}
}

func cdkStack(w *world, stage string, resources ...*sim.Resource) {
	body := "Resources:"
	for _, r := range resources {
		body += fmt.Sprintf("\n  %s: {Type: %s, Properties: {DelaySeconds: 20}, Metadata: {'aws:cdk:path': %s/Shop/Api/%s/Resource}}",
			r.LogicalID, r.Type, stage, strings.TrimSuffix(strings.TrimPrefix(r.LogicalID, "Api"), "8AD6A8DF"))
	}
	w.stack(stage+"-Shop", resources...).Template = body
}

func TestCDKResourcesGoByTheirConstructs(t *testing.T) {
	inWorld(t, func(w *world) {
		jobs := modified("ApiJobs8AD6A8DF")
		cdkStack(w, "Prod", jobs, deleted("ApiMail8AD6A8DF"), failing("ApiOdd8AD6A8DF", "Internal Failure", 0))
		cdkStack(w, "Dev", modified("ApiJobs8AD6A8DF"))
		w.wantShown(w.sweep(), "] Shop/Api/Jobs (SQS::Queue) was modified", "] Prod/Shop/Api/Mail (SQS::Queue) was deleted", ": Prod/Shop/Api/Odd",
			"Prod/Shop/Api/Mail/Resource, with the logical id ApiMail8AD6A8DF", "addPropertyOverride('DelaySeconds', value)", "cdk deploy",
			"remove the construct Prod/Shop/Api/Mail", "!In the properties of", "!from the template")

		// The names outlast a night on which no template can be read.
		w.settings.Rules.Ignore = []drift.IgnoreRule{{Match: drift.Match{ConstructPath: []string{"Dev/Shop"}}, Reason: "a playground"}}
		w.deny("GetTemplate", "DescribeStacks")
		jobs.Live = ""
		r := w.nextNight()
		w.wantFindings(r.Suppressed, "Dev-Shop/ApiJobs8AD6A8DF modified known")
		w.wantShown(r, "- Prod/Shop/Api/Jobs (SQS::Queue) was modified")
	})
}

func TestWhatSAMGeneratedNamesItsSource(t *testing.T) {
	inWorld(t, func(w *world) {
		const queue = "{Type: 'AWS::SQS::Queue', Properties: {DelaySeconds: 20}}"
		s := w.stack("app", modified("ApiOwn"), modified("ApiWorkerQueue"), &sim.Resource{LogicalID: "Api", Type: "AWS::Lambda::Function", Expected: "{}"})
		s.Original = "{Transform: AWS::Serverless-2016-10-31, Resources: {ApiOwn: " + queue +
			", Api: {Type: 'AWS::Serverless::Function'}, ApiWorker: {Type: 'AWS::Serverless::Function', Condition: Never}}}"
		s.Template = "Resources: {ApiOwn: " + queue + ", ApiWorkerQueue: " + queue +
			", Api: {Type: 'AWS::Lambda::Function', Properties: {Tags: [{Key: 'lambda:createdBy', Value: SAM}]}}}"
		w.wantShown(w.sweep(), "ApiWorkerQueue (SQS::Queue of the SAM resource ApiWorker) was modified", "SAM generates ApiWorkerQueue from ApiWorker",
			"ApiOwn (SQS::Queue) was modified")
	})
}
