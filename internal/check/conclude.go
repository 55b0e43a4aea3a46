package check

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"driftsweep/internal/drift"
)

// inquiriesAtOnce hides the store's latency; the calls themselves share 2 a second for each administrator.
const inquiriesAtOnce = 8

// Conclusion is what the checks found in a whole sweep. The zero value claims nothing. It is not for storing.
type Conclusion struct {
	Findings []drift.Finding
	Notes    []drift.Note

	checked map[string]checked
	unsure  map[string][]string
	exports map[string][]string
	readers map[string][]reader
}

// Conclude joins the Regions' results, and judges the instances that could not be read by their status.
// If until passes before every declared override is known, it returns false with a Conclusion that
// leaves those instances unchecked; another call goes on from there.
func (e *Examiner) Conclude(ctx context.Context, results []Result, unreachable []Subject, until time.Time) (c Conclusion, done bool, err error) {
	q := &inquiry{Examiner: e, until: until}
	settled := make([]Result, len(results))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(inquiriesAtOnce)
	for i, r := range results {
		if len(r.Open) > 0 {
			group.Go(func() (err error) {
				settled[i], err = q.settle(groupCtx, r)
				return err
			})
		}
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return Conclusion{}, false, err
	}
	var unchecked gaps
	for _, r := range slices.Concat(results, settled, []Result{e.judgeUnreachable(unreachable)}) {
		c.add(r)
		unchecked.merge(r.Gaps)
	}
	slices.SortFunc(c.Findings, func(a, b drift.Finding) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(a.StackID, b.StackID), cmp.Compare(a.ID, b.ID))
	})
	c.Findings = slices.CompactFunc(c.Findings, func(a, b drift.Finding) bool { return a.ID == b.ID })
	c.Notes = unchecked.notes()
	return c, !q.cutOff, nil
}

func (e *Examiner) judgeUnreachable(subjects []Subject) Result {
	var r Result
	for _, s := range subjects {
		if e.compares(s) {
			r.Gaps.add(noteUnreachable, s.Place, "")
			e.conclude(&r, comparison{Subject: s}, nil)
		}
	}
	return r
}

func (c *Conclusion) add(r Result) {
	for _, f := range r.Findings {
		// The caller's rules may rewrite differences, and results can be concluded twice.
		f.Differences = slices.Clone(f.Differences)
		c.Findings = append(c.Findings, f)
	}
	for key, checks := range r.Checked {
		put(&c.checked, key, c.checked[key]|checks)
	}
	for key, paths := range r.Unsure {
		put(&c.unsure, key, paths)
	}
	for key, names := range r.Exports {
		put(&c.exports, key, names)
	}
	for key, stacks := range r.Readers {
		for _, stack := range stacks {
			put(&c.readers, key, append(c.readers[key], reader{account: r.Account, stack: stack}))
		}
	}
}

// Clears reports whether an open finding that is absent from Findings was checked again, and so is resolved.
func (c *Conclusion) Clears(open drift.Finding) bool {
	key := stackKey(open.StackID)
	checks := c.checked[key]
	unsure := slices.ContainsFunc(open.Differences, func(d drift.Difference) bool {
		return slices.ContainsFunc(c.unsure[key], func(path string) bool { return related(path, d.Path) })
	})
	switch open.Kind {
	case drift.DivergedInstance:
		return checks.has(neededToClear(open))
	case drift.UnappliedInit:
		return checks.has(checkedInit)
	case drift.MissingReference:
		return checks.has(checkedMissing) && !unsure
	case drift.StaleReference:
		return checks.has(checkedStale) && !unsure
	default:
		return false
	}
}

// related reports whether two paths are the same, or one lies within the other.
func related(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

func neededToClear(open drift.Finding) checked {
	if open.ID == leftBehindID(open.StackID) {
		return checkedStanding
	}
	var needed checked
	for _, d := range open.Differences {
		if strings.HasPrefix(d.Path, valuesPath) {
			needed |= checkedParameters
		} else {
			needed |= checkedTemplate
		}
	}
	return cmp.Or(needed, checkedTemplate|checkedParameters)
}
