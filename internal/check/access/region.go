package access

import (
	"context"
	"maps"
	"slices"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/drift"
	"driftsweep/internal/state/store"
)

func steps(judge func(context.Context, *check.Region, *check.Memory[Declared]) error) check.Steps[Declared] {
	return check.Steps[Declared]{
		Digest: digest, Judge: judge,
		Stale: func(r *check.Region, _ *check.Stack, known Declared) bool {
			return known.Exports != "" && known.Exports != r.ExportNames
		},
	}
}

func digest(_ context.Context, r *check.Region, source *check.Source) (Declared, error) {
	relevant := source.Template.Transformed()
	for _, entry := range source.Template.Get("Resources").Fields {
		relevant = relevant || declarations[entry.Get("Type").Value()] != nil
	}
	if !relevant {
		return Declared{}, nil
	}
	resources, err := source.Resources()
	if err != nil {
		return Declared{}, err
	}
	env := source.Environment()
	env.Exports, env.Resources = r.Exports, make(map[string]string, len(resources))
	for _, resource := range resources {
		if env.Resources[resource.LogicalID] = resource.PhysicalID; resource.Type == "AWS::CloudFormation::Stack" {
			addOutputs(&env, r.Stacks, resource.PhysicalID)
		}
	}
	declared, err := Declare(r.Masker, source.Template, env, resources)
	if source.Imports && slices.ContainsFunc(declared.Resources, Resource.hasUnknowns) {
		declared.Exports = r.ExportNames
	}
	return declared, err
}

func addOutputs(env *template.Environment, stacks []*check.Stack, nestedID string) {
	if at := slices.IndexFunc(stacks, func(s *check.Stack) bool { return s.ID == nestedID }); at >= 0 {
		outputs := map[string]string{}
		for _, output := range stacks[at].Outputs {
			if !check.Hidden(output.Value) {
				outputs[output.Key] = output.Value
			}
		}
		check.Put(&env.Outputs, nestedID, outputs)
	}
}

// handover is what a Region's visit leaves for its next call and for the summary.
type handover struct {
	held
	// Waiting holds the keys of the Region's stacks that declare something in IAM.
	Waiting []string `json:"waiting,omitempty"`
	// Arrived means that the account's other Regions have been told of those.
	Arrived bool `json:"arrived,omitempty"`
	// ReadFor names the Regions whose identities were read from this one.
	ReadFor []string `json:"readFor,omitempty"`
}

// visit is one call of the Region's step.
type visit struct {
	*check.Region
	memory *check.Memory[Declared]
	where  drift.Place
}

func judgeRegion(ctx context.Context, r *check.Region, m *check.Memory[Declared]) error {
	v := visit{r, m, drift.Place{Account: r.Account, Region: r.Name}}
	pending := map[string]*check.Stack{}
	for s := range m.Ready() {
		pending[s.ID] = s
	}
	stacks, complete := v.stacks(func(s *check.Stack) bool { return pending[s.ID] != nil })
	var left []*stack
	var err error
	// What one stack holds, any other may grant to, so the reading of templates comes first.
	if complete {
		if err = v.identities(ctx); err == nil {
			left, err = v.audit(ctx, false, stacks)
		}
	} else {
		left = slices.DeleteFunc(slices.Clone(stacks), func(s *stack) bool { return !s.inScope })
	}
	for _, s := range left {
		s.inScope = false
		r.Postpone(pending[s.place.StackID])
	}
	for _, s := range stacks {
		if s.inScope {
			v.cover(s)
		}
	}
	return err
}

// stacks lists the Region's stacks whose digests are up to date, and reports whether that is all of the sweep's that can be.
func (v visit) stacks(inScope func(*check.Stack) bool) (stacks []*stack, complete bool) {
	complete = true
	for _, s := range v.Stacks {
		if declared, current := v.memory.Current(s); current {
			stacks = append(stacks, &stack{place: s.Place, declared: declared, changedAt: s.ChangedAt(), inScope: inScope(s)})
		} else if s.InScope && s.Settled() && !s.Failed() {
			complete = false
		}
	}
	return stacks, complete
}

func (v visit) cover(s *stack) {
	v.Covered(s.place)
	for _, r := range s.declared.Resources {
		if r.Doubt == "" {
			continue
		}
		gap := drift.Gap{LogicalID: r.LogicalID, ResourceType: r.Type, Reason: r.Doubt}
		if len(r.Grants) > 0 {
			// No difference has this path, so what is known of the resource can still be resolved.
			gap.Path = "/Properties"
		}
		v.NotCovered(s.place, gap)
	}
}

// audit runs one, and returns the stacks that it had no time for.
func (v visit) audit(ctx context.Context, global bool, stacks []*stack) (left []*stack, err error) {
	a := newAudit(ctx, v.Env, v.where, global, stacks)
	// The last quarter of the time is for confirming what was found.
	stop := v.Until().Add(-v.Until().Sub(a.began) / 4)
	left = a.read(func() bool { return !global && !v.Clock.Now().Before(stop) })
	if len(a.suspects()) > 0 {
		s, err := a.survey(ctx, v.Until())
		switch {
		case err != nil && !check.Interrupted(err):
			return nil, err
		case s == nil:
			left = append(left, a.postponeSuspects()...)
		default:
			a.confirm(s)
		}
	}
	// Identities are read once, so they are reported all together or not at all.
	if global && len(left) > 0 {
		return left, nil
	}
	found := a.report(v.Outcome)
	check.Hand(v.Region, func(h *handover) { h.add(found) })
	if !global && v.Focus == nil && v.Undescribed == (check.Failure{}) && len(stacks) == len(v.Stacks) {
		a.watched.forgetUnless(a.index)
	}
	if err := a.watched.save(ctx); err != nil {
		v.Unsaved(v.Account, v.Name, err)
	}
	return left, nil
}

// meeting is where an account's Regions note their stacks that declare something in IAM. The last to arrive reads IAM for all.
type meeting struct {
	Regions map[string][]drift.Place `json:"regions"`
	Reader  string                   `json:"reader,omitempty"`
}

func (v visit) identities(ctx context.Context) error {
	var arrived bool
	if check.Hand(v.Region, func(h *handover) { arrived = h.Arrived }); arrived {
		return nil
	}
	stacks, _ := v.stacks(func(s *check.Stack) bool { return s.InScope })
	var waiting []drift.Place
	var keys []string
	for _, s := range stacks {
		if s.inScope && slices.ContainsFunc(s.declared.Resources, func(r Resource) bool { return isGlobal(r.Type) }) {
			waiting, keys = append(waiting, s.place), append(keys, drift.StackKey(s.place.StackID))
		}
	}
	check.Hand(v.Region, func(h *handover) { h.Waiting = keys })
	// Surveys and the other Regions go by what is stored. If this fails, so does the save that follows the visit, which says so.
	_ = v.memory.Save(ctx)
	met := v.arrive(ctx, waiting)
	if met.Reader != v.Name {
		check.Hand(v.Region, func(h *handover) { h.Arrived = true })
		return nil
	}
	others, err := v.otherStacks(ctx, met)
	var left []*stack
	if err == nil {
		left, err = v.audit(ctx, true, append(stacks, others...))
	}
	if v.Again = len(left) > 0 || check.Interrupted(err); v.Again {
		return nil
	}
	check.Hand(v.Region, func(h *handover) { h.Arrived, h.ReadFor = true, slices.Sorted(maps.Keys(met.Regions)) })
	return err
}

// arrive leaves a Region that cannot meet the others to read IAM for itself.
func (v visit) arrive(ctx context.Context, waiting []drift.Place) meeting {
	alone := meeting{Regions: map[string][]drift.Place{v.Name: waiting}, Reader: v.Name}
	if len(v.Visited()) <= 1 {
		return alone
	}
	ctx, cancel := store.Lasting(ctx)
	defer cancel()
	var met meeting
	err := store.Update(ctx, v.Store, v.WorkPrefix+"access/"+v.Account+".json", func(m *meeting) {
		if check.Put(&m.Regions, v.Name, waiting); m.Reader == "" && len(m.Regions) >= len(v.Visited()) {
			m.Reader = v.Name
		}
		met = *m
	})
	if err != nil {
		return alone
	}
	return met
}

func (v visit) otherStacks(ctx context.Context, met meeting) (stacks []*stack, err error) {
	for _, region := range slices.Sorted(maps.Keys(met.Regions)) {
		if region == v.Name || len(met.Regions[region]) == 0 {
			continue
		}
		memory, err := check.Recall[Declared](ctx, v.Env, name, v.Account, region)
		if err != nil {
			return nil, err
		}
		for _, place := range met.Regions[region] {
			known := memory.Get(place.StackID)
			if known.Hashing != v.Hashing() {
				v.Failed(place, drift.Gap{}, unread, check.Failure{Reason: "what its template declares could not be stored"})
				continue
			}
			stacks = append(stacks, &stack{place: place, declared: known.Data, changedAt: known.ChangedAt, inScope: true})
		}
	}
	return stacks, nil
}
