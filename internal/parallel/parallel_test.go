package parallel

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachKeepsToItsLimitAndWaitsForAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, ended := time.Now(), make([]time.Duration, 3)
		Each([]time.Duration{5, 1, 2}, 2, func(i int, takes time.Duration) {
			time.Sleep(takes)
			ended[i] = time.Since(start)
		})
		if want := []time.Duration{5, 1, 3}; !slices.Equal(ended, want) {
			t.Errorf("ended at %v, want %v", ended, want)
		}
	})
}
