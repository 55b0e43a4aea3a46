package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
	"driftsweep/internal/sweep"
	"driftsweep/internal/textfile"
)

const day = 24 * time.Hour

// Request says which evidence is wanted.
type Request struct {
	// From and To are midnights in UTC. To's day is included, and From is no later than Now.
	From, To, Now time.Time
	FixWithinDays map[drift.Severity]int
	// Progress, if set, is told how many of the period's reports have been read.
	Progress func(done, total int)
}

// report is what evidence needs of a stored one. Every released format has these fields under these names.
type report struct {
	SchemaVersion int         `json:"schemaVersion"`
	Sweep         drift.Sweep `json:"sweep"`
	Targets       coverage    `json:"targets"`
	Findings      []sighted   `json:"findings"`
	Suppressed    []sighted   `json:"suppressed"`
	Resolved      []sighted   `json:"resolved"`
	ByRechecks    []sighted   `json:"resolvedByRechecks"`
	Rules         drift.Rules `json:"rules"`
	Trend         []struct{}  `json:"trend"`
}

// stored names a report, which may be gone.
type stored struct {
	id string
	at time.Time
}

// builder holds the history so far. It never holds more than one report, and of that no target.
type builder struct {
	*Evidence
	Request
	store    store.Store
	journal  []sweep.JournalEntry
	accounts map[string]*Account
	// running holds the latest gap of each account and reason.
	running map[[2]string]*Gap
	// damage holds, by night, why a report could not be read.
	damage     map[int]string
	spells     map[spell]*Finding
	open       map[string]*Finding
	exceptions map[[2]string]*Exception
	texts      map[string]string
}

// Read goes through the period's reports, oldest first.
func Read(ctx context.Context, s store.Store, request Request) (*Evidence, error) {
	defer collectSooner()()
	journal, err := sweep.LoadJournal(ctx, s)
	if err != nil && !store.IsUnreadable(err) {
		return nil, err
	}
	b := newBuilder(s, request, journal.Sweeps)
	all, err := b.list(ctx)
	if err != nil {
		return nil, err
	}
	if len(all)+len(b.journal) == 0 {
		return nil, fmt.Errorf("%s holds no report yet", s.Location(""))
	}
	wanted := slices.DeleteFunc(slices.Clone(all), func(r stored) bool { return b.nightOf(r.at) < 0 })
	for i, each := range wanted {
		b.Progress(i, len(wanted))
		var r report
		switch err := b.decode(ctx, each.id, &r); {
		case store.IsUnreadable(err):
			b.damage[b.nightOf(each.at)] = err.Error()
		case errors.Is(err, store.ErrNotFound):
			// It has expired since it was listed.
			b.journal = append(b.journal, sweep.JournalEntry{TrendPoint: drift.TrendPoint{Sweep: each.id, FinishedAt: each.at}})
		case err != nil:
			return nil, err
		default:
			b.add(&r, each)
		}
	}
	b.Progress(len(wanted), len(wanted))
	before, err := b.beforeRecords(ctx, all)
	if err != nil {
		return nil, err
	}
	b.finishNights(before)
	b.finishFindings()
	return b.Evidence, nil
}

// collectSooner keeps the heap near the history's size, where by default it would grow to twice that.
func collectSooner() (restore func()) {
	before := debug.SetGCPercent(30)
	return func() { debug.SetGCPercent(before) }
}

func newBuilder(s store.Store, r Request, journal []sweep.JournalEntry) *builder {
	if r.Progress == nil {
		r.Progress = func(int, int) {}
	}
	e := &Evidence{
		SchemaVersion: 1, Source: s.Location(sweep.ReportPrefix), From: date(r.From), To: date(r.To), AsOf: r.To.Add(day), GeneratedAt: r.Now,
		FixWithinDays: r.FixWithinDays, Totals: Totals{Nights: map[Status]int{}, Findings: map[Outcome]int{}},
		Accounts: []*Account{}, Gaps: []*Gap{}, Findings: []*Finding{}, Exceptions: []*Exception{},
	}
	if r.Now.Before(e.AsOf) {
		e.AsOf, e.To = r.Now, date(r.Now)
	}
	for at := r.From; !at.After(r.To) && !at.After(r.Now); at = at.Add(day) {
		e.Nights = append(e.Nights, Night{Date: date(at)})
	}
	return &builder{
		Evidence: e, Request: r, store: s, journal: journal, accounts: map[string]*Account{}, running: map[[2]string]*Gap{}, damage: map[int]string{},
		spells: map[spell]*Finding{}, open: map[string]*Finding{}, exceptions: map[[2]string]*Exception{}, texts: map[string]string{},
	}
}

func date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// nightOf is negative outside the period.
func (b *builder) nightOf(t time.Time) int {
	if night := int(t.Sub(b.Request.From) / day); !t.Before(b.Request.From) && night < len(b.Nights) {
		return night
	}
	return -1
}

// startOf reads the time with which driftsweep begins a sweep's id.
func startOf(id string) time.Time {
	stamp, _, _ := strings.Cut(id, "-")
	at, _ := time.Parse("20060102T150405Z", stamp)
	return at
}

// list opens only the reports that somebody named otherwise, by starting the state machine by hand.
func (b *builder) list(ctx context.Context) (all []stored, err error) {
	keys, err := b.store.List(ctx, sweep.ReportPrefix)
	for _, key := range keys {
		id, isReport := strings.CutSuffix(strings.TrimPrefix(key, sweep.ReportPrefix), ".json")
		at := startOf(id)
		if isReport && at.IsZero() {
			header, err := b.header(ctx, id)
			if err != nil {
				return nil, err
			}
			at = header.StartedAt
		}
		if isReport && !at.IsZero() {
			all = append(all, stored{id, at})
		}
	}
	slices.SortStableFunc(all, func(a, b stored) int { return a.at.Compare(b.at) })
	return all, err
}

// header is zero for what is no report.
func (b *builder) header(ctx context.Context, id string) (drift.Sweep, error) {
	var r report
	err := b.decode(ctx, id, &r)
	if store.IsUnreadable(err) || errors.Is(err, store.ErrNotFound) {
		return drift.Sweep{}, nil
	}
	return r.Sweep, err
}

// watched tells a broken connection, which must stop the reading, from a broken report.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != io.EOF {
		w.err = cmp.Or(w.err, err)
	}
	return n, err
}

func (b *builder) decode(ctx context.Context, id string, r *report) (err error) {
	const attempts = 3
	key := sweep.ReportPrefix + id + ".json"
	for attempt := 1; ctx.Err() == nil; attempt++ {
		body, err := store.Stream(ctx, b.store, key)
		if err != nil {
			return err
		}
		source := &watched{Reader: body}
		*r = report{}
		err = json.UnmarshalRead(textfile.NewReader(source), r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		_ = body.Close()
		switch newer := r.SchemaVersion > drift.SchemaVersion; {
		case source.err != nil && attempt < attempts:
			continue
		case source.err != nil:
			return fmt.Errorf("read %s: %w", b.store.Location(key), source.err)
		case newer || err != nil || r.SchemaVersion < 1:
			// The decoder's own words could quote a value.
			return &store.UnreadableError{Location: b.store.Location(key), Newer: newer, Cause: errors.New("it is not a whole report")}
		}
		return nil
	}
	return ctx.Err()
}

func (b *builder) add(r *report, as stored) {
	b.Totals.Reports++
	night, whole := b.nightOf(as.at), !b.narrowed(r, as.id)
	b.addExceptions(r.Rules, b.Nights[night].Date)
	b.addFindings(r, whole)
	b.addCoverage(r, night, whole)
	if n := &b.Nights[night]; whole {
		n.Status, n.Sweeps = Swept, append(n.Sweeps, as.id)
	} else {
		n.Status = cmp.Or(n.Status, Narrowed)
	}
}

// narrowed also knows the reports of the first release, which do not say so. The journal does, for a while.
// After that, a sweep that picked stacks was a narrowed one unless its trend shows it to be one of a series.
func (b *builder) narrowed(r *report, id string) bool {
	if at := slices.IndexFunc(b.journal, func(e sweep.JournalEntry) bool { return e.Sweep == id }); at >= 0 || r.Sweep.Narrowed {
		return r.Sweep.Narrowed || b.journal[at].Narrowed
	}
	scope := r.Sweep.Scope
	return len(scope.Stacks)+len(scope.StackSets)+len(scope.Tags) > 0 && len(r.Trend) <= 1
}

// records says what holds for the nights before storage can tell a missed sweep.
type records struct {
	begin  time.Time
	before Status
}

func startOfEntry(e sweep.JournalEntry) time.Time { return cmp.Or(startOf(e.Sweep), e.FinishedAt) }

// beforeRecords calls earlier nights expired, unless the first sweep on record is known to be the first of all.
func (b *builder) beforeRecords(ctx context.Context, all []stored) (records, error) {
	if len(b.journal) > 0 {
		first := slices.MinFunc(b.journal, func(x, y sweep.JournalEntry) int { return startOfEntry(x).Compare(startOfEntry(y)) })
		if at := startOfEntry(first); len(all) == 0 || at.Before(all[0].at) {
			if len(b.journal) < sweep.JournalLength {
				return records{at, NotBegun}, nil
			}
			// Narrowed sweeps have their own room in the journal, so only the whole ones show how far back it is complete.
			if i := slices.IndexFunc(b.journal, func(e sweep.JournalEntry) bool { return !e.Narrowed }); i >= 0 {
				if at = startOfEntry(b.journal[i]); len(all) > 0 && all[0].at.Before(at) {
					at = all[0].at
				}
			}
			return records{at, Expired}, nil
		}
	}
	found := records{all[0].at, Expired}
	if !b.Request.From.Before(found.begin.Truncate(day)) {
		return found, nil
	}
	oldest, err := b.header(ctx, all[0].id)
	if oldest.Baseline {
		found.before = NotBegun
	}
	return found, err
}
