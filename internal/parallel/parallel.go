// Package parallel runs work a bounded amount at a time.
package parallel

import (
	"cmp"

	"golang.org/x/sync/errgroup"
)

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

// Try is Each for work that can fail. It returns the error of the first item that did.
func Try[T any](items []T, limit int, work func(item T) error) error {
	errs := make([]error, len(items))
	Each(items, limit, func(i int, item T) { errs[i] = work(item) })
	return cmp.Or(errs...)
}
