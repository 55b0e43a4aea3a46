package change

import (
	"context"
	"errors"
	"maps"
	"time"

	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

// diary is one Region's note of when things happened, which tells a deployment since the last look from an older one.
// Without it the snapshots' own, earlier times count, so it is simply replaced if it is damaged.
type diary struct {
	// Read says when each stack was last read, by drift.StackKey.
	Read map[string]time.Time `json:"read,omitempty"`
	// LetGo says when the deletion of a stack that wrote to other resources was noticed.
	LetGo map[string]time.Time `json:"letGo,omitempty"`
}

func (v *visit) diaryKey() string {
	return check.MemoryPrefix + v.Account + "/" + v.Name + "/" + string(name) + "-diary.json"
}

func (v *visit) openDiary(ctx context.Context) (err error) {
	v.diary, _, err = store.Load[diary](ctx, v.Store, v.diaryKey())
	if unreadable, ok := errors.AsType[*store.UnreadableError](err); ok && !unreadable.Newer {
		_, err = store.Save(ctx, v.Store, v.diaryKey(), &diary{}, store.Any)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && !store.IsUnreadable(err) {
		return err
	}
	for _, departed := range v.memory.Departed() {
		for mark := range noteLetGo(check.Remembered[inventory]{ChangedAt: v.began}, departed).LetGo {
			check.Put(&v.diary.LetGo, mark, v.began)
			check.Put(&v.entries.LetGo, mark, v.began)
		}
	}
	return nil
}

func (v *visit) closeDiary(ctx context.Context) error {
	if len(v.entries.Read)+len(v.entries.LetGo) == 0 {
		return nil
	}
	ctx, cancel := store.Lasting(ctx)
	defer cancel()
	merge := func(stored *map[string]time.Time, entries map[string]time.Time) {
		for key, at := range entries {
			check.Put(stored, key, check.Latest(at, (*stored)[key]))
		}
		maps.DeleteFunc(*stored, func(_ string, at time.Time) bool { return v.began.Sub(at) > letGoFor })
	}
	return store.Update(ctx, v.Store, v.diaryKey(), func(d *diary) {
		merge(&d.Read, v.entries.Read)
		merge(&d.LetGo, v.entries.LetGo)
	})
}

func (d diary) lastRead(p drift.Place) time.Time { return d.Read[drift.StackKey(p.StackID)] }
