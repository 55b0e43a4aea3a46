package sweep

import "driftsweep/internal/drift"

// The store's layout. The bucket's lifecycle rules and the roles' policies follow these prefixes.
const (
	// WorkPrefix holds what is needed only while a sweep runs.
	WorkPrefix = "work/"
	// ConfigKey is a deployment's driftsweep.yaml.
	ConfigKey = "config/driftsweep.yaml"

	// ReportPrefix holds each sweep's report and page.
	ReportPrefix = "reports/"
	maskKeyKey   = "state/hash-key.json"
	journalKey   = "state/sweeps.json"
)

func workKey(id, name string) string { return WorkPrefix + id + "/" + name }

func headerKey(id string) string { return workKey(id, "sweep.json") }
func planKey(id string) string   { return workKey(id, "plan.json") }
func cancelKey(id string) string { return workKey(id, "cancelled.json") }
func deliveredKey(id, reader string) string {
	return workKey(id, drift.ShortID("delivered", reader)+".json")
}
func batchKey(id, batch string) string  { return workKey(id, "batches/"+batch+".json") }
func membersKey(id, set string) string  { return workKey(id, "stack-sets/"+set+".members.json") }
func readingsKey(id, set string) string { return workKey(id, "stack-sets/"+set+".results.json") }
func reportKey(id string) string        { return ReportPrefix + id + ".json" }
func pageKey(id string) string          { return ReportPrefix + id + ".html" }

// ItemsKey is the list of a sweep's batches, as the JSON array that the state machine's Map reads.
func ItemsKey(id string) string { return workKey(id, "items.json") }
