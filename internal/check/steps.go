package check

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"driftsweep/internal/drift"
)

// Visitor is a Steps of any type.
type Visitor interface {
	begin(ctx context.Context, r *Region) (guest, error)
}

// Steps is how a check goes through a Region. T is what it remembers of each stack, so that a template is read once
// for each deployment rather than every night. T is stored, so it must hold nothing that a report could not show.
type Steps[T any] struct {
	// Version is raised to have every stack digested again.
	Version int
	// Wants picks the stacks to digest and judge. Without it, those are the ones in scope.
	Wants func(r *Region, s *Stack) bool
	// Digest reduces a stack to what is to be remembered. Its error is reported as the stack being unreadable.
	Digest func(ctx context.Context, r *Region, source *Source) (T, error)
	// Stale asks for a new digest of a stack that has not been deployed since the last.
	Stale func(r *Region, s *Stack, known T) bool
	// After adds to a fresh digest what only an earlier one can tell. Applying it twice must change nothing.
	After func(fresh, earlier Remembered[T]) T
	// Judge reports on the stacks that the memory has Ready. A visit that is cut short calls it again for the rest.
	Judge func(ctx context.Context, r *Region, m *Memory[T]) error
}

// guest is a check on one visit, whatever it remembers.
type guest interface {
	region() *Region
	wants(s *Stack) bool
	visited(s *Stack) bool
	needsReading(s *Stack) bool
	digest(ctx context.Context, source *Source) error
	judge(ctx context.Context) error
	save(ctx context.Context) error
	damage() string
}

func (s Steps[T]) begin(ctx context.Context, r *Region) (guest, error) {
	m, err := Recall[T](ctx, r.Env, r.check, r.Account, r.Name)
	if err != nil {
		return nil, err
	}
	m.steps, m.r = s, r
	return m, nil
}

// Ready yields each stack that has an up-to-date digest and has yet to be judged, as soon as it has been read.
func (m *Memory[T]) Ready() iter.Seq2[*Stack, T] {
	return func(yield func(*Stack, T) bool) {
		for s := range m.unvisited() {
			if s.Settled() && s.failure == (Failure{}) && !m.needsReading(s) && !yield(m.enter(s), m.Get(s.ID).Data) {
				return
			}
		}
	}
}

// Current returns a stack's digest if it is up to date, whether or not the stack is wanted or has been judged.
func (m *Memory[T]) Current(s *Stack) (data T, current bool) {
	if s.Failed() || !s.Settled() || m.needsReading(s) {
		return data, false
	}
	return m.Get(s.ID).Data, true
}

// Unread yields the stacks that could not be read. Their gap is reported for the check.
func (m *Memory[T]) Unread() iter.Seq[*Stack] {
	return func(yield func(*Stack) bool) {
		for s := range m.unvisited() {
			if s.failure != (Failure{}) && !yield(m.enter(s)) {
				return
			}
		}
	}
}

// Lost reports whether the check's long-lived memory is damaged and, if so, makes that a gap of the stack.
func (m *Memory[T]) Lost(s *Stack) bool {
	if m.damaged != "" {
		m.r.Unreadable(s.Place, drift.Gap{}, Failure{Reason: m.damaged})
	}
	return m.damaged != ""
}

func (m *Memory[T]) unvisited() iter.Seq[*Stack] {
	return func(yield func(*Stack) bool) {
		for _, s := range m.r.Stacks {
			if !m.wants(s) || m.visited(s) {
				continue
			}
			if <-s.read; !yield(s) {
				return
			}
		}
	}
}

func (m *Memory[T]) enter(s *Stack) *Stack {
	m.r.update(s.Place, func(p *progress) { p.Visited = true })
	return s
}

func (m *Memory[T]) region() *Region                 { return m.r }
func (m *Memory[T]) damage() string                  { return m.damaged }
func (m *Memory[T]) judge(ctx context.Context) error { return m.steps.Judge(ctx, m.r, m) }

func (m *Memory[T]) wants(s *Stack) bool {
	if m.steps.Wants == nil {
		return s.InScope
	}
	return m.steps.Wants(m.r, s)
}

func (m *Memory[T]) visited(s *Stack) bool {
	m.r.mu.Lock()
	defer m.r.mu.Unlock()
	return m.r.Outcome.Stacks[drift.StackKey(s.Place.StackID)].Visited
}

// stamp changes whenever the stack, the mask key or the check's version does.
func (m *Memory[T]) stamp(s *Stack) string {
	var parts []string
	for _, p := range s.Parameters {
		parts = append(parts, p.Key+"\x00"+p.Value+"\x00"+p.Resolved)
	}
	slices.Sort(parts)
	return m.r.Masker.Hash(append(parts, m.r.Hashing(), string(rune('a'+m.steps.Version)), s.Status, s.ChangedAt().Format(time.RFC3339Nano))...)
}

func (m *Memory[T]) needsReading(s *Stack) bool {
	known, digested := m.get(s.ID)
	return known.Stamp != m.stamp(s) || !digested && (m.r.Focus == nil || m.r.Focus.Renews(s.ID)) && m.steps.Stale != nil && m.steps.Stale(m.r, s, known.Data)
}

func (m *Memory[T]) digest(ctx context.Context, source *Source) error {
	data, err := m.steps.Digest(ctx, m.r.around(source), source)
	if err == nil {
		m.set(source.ID, Remembered[T]{Stamp: m.stamp(source.Stack), Hashing: m.r.Hashing(), ChangedAt: source.ChangedAt(), Data: data}, true)
	}
	return err
}

// Departed returns what is remembered of the stacks that no longer exist. It looks only at what was loaded, so a younger
// stack that an overlapping sweep has recorded since is safe. A listing that lacks one of the sweep's own stacks is not believed.
func (m *Memory[T]) Departed() (departed map[string]Remembered[T]) {
	listed, believed := map[string]bool{}, m.r.Undescribed == Failure{} && m.r.Focus == nil
	for _, s := range m.r.Stacks {
		listed[s.ID], believed = true, believed && s.ID != ""
	}
	for id, known := range m.loaded.Stacks {
		if believed && !listed[id] {
			Put(&departed, id, known)
		}
	}
	return departed
}

func (m *Memory[T]) save(ctx context.Context) error {
	m.gone = slices.Collect(maps.Keys(m.Departed()))
	return m.Save(ctx)
}
