// Package parallel runs work that cannot fail as a whole, a bounded amount at a time.
package parallel

import "golang.org/x/sync/errgroup"

// Each calls work for every item, at most limit at once, and returns when all have finished.
func Each[T any](items []T, limit int, work func(i int, item T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			work(i, item)
			return nil
		})
	}
	_ = group.Wait() // No worker fails.
}
