package evidence

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/report/wording"
)

// placesNamed bounds a gap's size. The night's report has the rest.
const placesNamed = 10

// coverage is a report's targets, summed up by account as they are read.
type coverage map[string]*tally

type tally struct {
	name                        string
	checked, incomplete, excuse bool
	// gaps are by reason. skipped is why the last target that had nothing to check had nothing.
	gaps    map[string]*Gap
	skipped string
}

// UnmarshalJSONFrom holds one target at a time.
func (c *coverage) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*c = coverage{}
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return cmp.Or(err, errors.New("the targets are not a list"))
	}
	for decoder.PeekKind() != ']' {
		var t drift.Target
		if err := json.UnmarshalDecode(decoder, &t); err != nil {
			return err
		}
		c.add(&t)
	}
	_, err := decoder.ReadToken()
	return err
}

func (c coverage) add(t *drift.Target) {
	if c[t.Account] == nil {
		c[t.Account] = &tally{gaps: map[string]*Gap{}}
	}
	sum := c[t.Account]
	sum.name = cmp.Or(t.AccountName, sum.name)
	sum.checked = sum.checked || t.Status != drift.Unchecked && t.Status != drift.Skipped
	sum.excuse = sum.excuse || slices.ContainsFunc(t.NotCovered, func(g drift.Gap) bool { return strings.HasPrefix(g.Reason, rules.AcceptedUnreadable) })
	if t.Status == drift.Skipped {
		sum.skipped = t.Reason
	}
	if !t.Incomplete() {
		return
	}
	sum.incomplete = true
	resources := map[string][]string{}
	for _, gap := range t.Unreadable {
		resources[gap.Reason] = append(resources[gap.Reason], gap.LogicalID)
	}
	if len(resources) == 0 {
		resources[t.Reason] = nil
	}
	for reason, ids := range resources {
		if t.StackID != "" {
			reason = strings.ReplaceAll(reason, t.StackID, "<stack>")
		}
		gap := cmp.Or(sum.gaps[reason], &Gap{})
		sum.gaps[reason] = gap
		if gap.Targets++; len(gap.Where) < placesNamed {
			where := cmp.Or(wording.Join(" in ", cmp.Or(t.StackSet, t.Stack), t.Region), "the whole account")
			gap.Where = append(gap.Where, wording.Line(wording.Join(": ", where, wording.Join(", ", ids...)), 200))
		}
	}
}

// sighting is what one night's sweeps saw of an account.
type sighting uint8

const (
	sawAccount sighting = 1 << iota
	sawSome
	sawAll
	sawGap
	sawAccepted
	sawDrift
)

// status takes the night's most complete sweep for coverage, and any sweep's word for drift.
func (s sighting) status() Status {
	switch covered := s&sawAll != 0; {
	case covered && s&sawDrift != 0:
		return Drifted
	case covered && s&sawAccepted != 0:
		return Accepted
	case covered:
		return Clean
	case s&sawSome != 0:
		return Partial
	case s&sawGap != 0:
		return Unchecked
	case s&sawAccount != 0:
		return Skipped
	}
	return Absent
}

func (b *builder) account(id string) *Account {
	if b.accounts[id] == nil {
		b.accounts[id] = &Account{ID: id, Counts: map[Status]int{}, seen: make([]sighting, len(b.Nights))}
	}
	return b.accounts[id]
}

func (b *builder) addCoverage(r *report, night int, whole bool) {
	for i := range r.Findings {
		b.account(r.Findings[i].Account).seen[night] |= sawDrift
	}
	// Drift that came and went between two sweeps leaves its day no cleaner than any other.
	for _, f := range r.Resolved {
		if at := b.nightOf(f.FirstSeen); at >= 0 {
			b.account(f.Account).seen[at] |= map[bool]sighting{true: sawDrift, false: sawAccepted}[f.SuppressedBy == ""]
		}
	}
	for i := range r.Suppressed {
		if f := &r.Suppressed[i]; f.SuppressedBy != drift.ByProof {
			b.account(f.Account).seen[night] |= sawAccepted
		}
	}
	for id, sum := range r.Targets {
		a := b.account(id)
		if a.Name = cmp.Or(sum.name, a.Name); !whole {
			continue
		}
		seen := sawAccount
		switch {
		case sum.checked && sum.incomplete:
			seen |= sawSome
		case sum.incomplete:
			seen |= sawGap
		case sum.checked:
			seen |= sawAll
		default:
			b.addGap(night, Gap{Account: id, Status: Skipped, Reason: "there was nothing to check: " + mask.Text(sum.skipped)})
		}
		if sum.excuse {
			seen |= sawAccepted
		}
		a.seen[night] |= seen
		for reason, gap := range sum.gaps {
			gap.Account, gap.Status, gap.Reason = id, Unchecked, cmp.Or(mask.Text(reason), "no reason was given")
			b.addGap(night, *gap)
		}
	}
}

// addGap lengthens the run that the gap goes on with. For each account and reason, nights must come in order.
func (b *builder) addGap(night int, gap Gap) {
	key := [2]string{gap.Account, gap.Reason}
	run := b.running[key]
	if run == nil || run.last < night-1 {
		run = &Gap{Account: gap.Account, From: b.Nights[night].Date, Status: gap.Status, Reason: b.shared(gap.Reason), last: night - 1}
		b.running[key], b.Gaps = run, append(b.Gaps, run)
	}
	run.Nights, run.last, run.To = run.Nights+night-run.last, night, b.Nights[night].Date
	run.Targets = max(run.Targets, gap.Targets)
	for _, where := range gap.Where {
		if len(run.Where) < placesNamed && !slices.Contains(run.Where, where) {
			run.Where = append(run.Where, b.shared(where))
		}
	}
}

var nightReasons = map[Status]string{
	Missed:   "no sweep finished: it failed, or none was started",
	Narrowed: "no whole sweep finished, only ones that were narrowed to some stacks or stopped",
	Expired:  "the reports have expired from storage, or were deleted",
	NotBegun: "this was before the first sweep",
}

func (b *builder) finishNights(known records) {
	finished := map[int]bool{}
	for _, entry := range b.journal {
		if !entry.Narrowed {
			finished[b.nightOf(startOfEntry(entry))] = true
		}
	}
	// Today's sweep may be still to come.
	if last := len(b.Nights) - 1; last >= 0 && b.Nights[last].Date == date(b.Now) && b.Nights[last].Status != Swept && !finished[last] && b.damage[last] == "" {
		b.Nights = b.Nights[:last]
	}
	for i := range b.Nights {
		switch n := &b.Nights[i]; {
		case n.Status == Swept:
		case b.damage[i] != "":
			n.Status = Unreadable
		case finished[i]:
			n.Status = Expired
		case n.Date < date(known.begin):
			n.Status = known.before
		default:
			n.Status = cmp.Or(n.Status, Missed)
		}
		status := b.Nights[i].Status
		b.Totals.Nights[status]++
		if reason := nightReasons[status]; reason != "" {
			b.addGap(i, Gap{Status: status, Reason: reason})
		}
		if b.damage[i] != "" {
			b.addGap(i, Gap{Status: Unreadable, Reason: b.damage[i]})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(b.accounts)) {
		b.Accounts = append(b.Accounts, b.finishAccount(b.accounts[id]))
	}
	for _, gap := range b.Gaps {
		gap.AccountName = cmp.Or(b.accounts[gap.Account], &Account{}).Name
	}
	slices.SortFunc(b.Gaps, func(x, y *Gap) int {
		return cmp.Or(cmp.Compare(x.Account, y.Account), cmp.Compare(x.From, y.From), cmp.Compare(x.Reason, y.Reason))
	})
}

func (b *builder) finishAccount(a *Account) *Account {
	a.Nights = make([]Status, len(b.Nights))
	for i, night := range b.Nights {
		status := night.Status
		if status == Swept {
			status = a.seen[i].status()
		}
		if status == Absent {
			b.addGap(i, Gap{Account: a.ID, Status: Absent, Reason: "the sweep had nothing in this account: it had no stack, or was out of scope"})
		}
		a.Nights[i] = status
		a.Counts[status]++
	}
	a.Covered = a.Counts[Clean] + a.Counts[Accepted] + a.Counts[Drifted]
	return a
}
