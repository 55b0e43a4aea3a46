package change

import (
	"sync"

	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
)

// outage gives up on a type whose reads keep failing after all their retries, which would otherwise use up the sweep's time.
type outage struct {
	mu       sync.Mutex
	failures map[string][]error
}

const failuresInOutage = 2 * readsAtOnce

func (o *outage) note(resourceType string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if cloud.Is(err, cloud.Transient) {
		check.Put(&o.failures, resourceType, append(o.failures[resourceType], err))
	} else {
		delete(o.failures, resourceType)
	}
}

func (o *outage) of(resourceType string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if failures := o.failures[resourceType]; len(failures) >= failuresInOutage {
		return &cloud.Error{Cause: cloud.Transient, Text: "not tried, since reads of this type keep failing: " + failures[0].Error()}
	}
	return nil
}
