package sweep

import (
	"context"
	"encoding/json"
	"errors"

	"driftsweep/internal/state/store"
)

// Progress reads how far each batch of a running sweep has got. There is none until the sweep is planned.
func (e *Engine) Progress(ctx context.Context, id string) ([]Progress, error) {
	data, _, err := e.Store.Get(ctx, ItemsKey(id))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	var items []Item
	if err == nil {
		err = json.Unmarshal(data, &items)
	}
	if err != nil {
		return nil, err
	}
	progress, positions := make([]Progress, len(items)), make([]int, len(items))
	for i := range positions {
		positions[i] = i
	}
	return progress, each(positions, func(i int) error {
		b, _, err := store.Load[batch](ctx, e.Store, batchKey(id, items[i].Batch))
		progress[i] = b.progress(items[i].Batch)
		return err
	})
}
