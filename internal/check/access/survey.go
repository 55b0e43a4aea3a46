package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/parallel"
)

// survey is what every stack declares, in scope or not, as it stands after live access was read.
type survey struct {
	audit *audit
	// earlier holds the stacks that the audit began with, by id.
	earlier map[string]*stack

	mu     sync.Mutex
	stacks []*stack
	// moving holds the ids of the stacks that were being deployed meanwhile.
	moving map[string]bool
	// blind says why stacks that may grant to a service's holders could not be read. "" stands for every service.
	blind map[string]error
	// closed names the Regions that the sweep is not allowed into.
	closed []string
}

const regionsAtOnce = 6

// survey looks at the audit's Region or, for identities, at all of the account's. It returns nil if until came first.
func (a *audit) survey(ctx context.Context, until time.Time) (*survey, error) {
	s := &survey{audit: a, earlier: map[string]*stack{}, moving: map[string]bool{}, blind: map[string]error{}}
	regions := []string{a.where.Region}
	for _, each := range a.stacks {
		s.earlier[each.place.StackID], regions = each, append(regions, each.place.Region)
	}
	if a.global {
		enabled, err := a.otherRegions(ctx)
		if regions = append(regions, enabled...); err != nil {
			s.unlisted("the account's other Regions", check.FailureOf(err))
		}
	}
	slices.Sort(regions)
	regions = slices.Compact(regions)
	done, errs := make([]bool, len(regions)), make([]error, len(regions))
	parallel.Each(regions, regionsAtOnce, func(i int, region string) { done[i], errs[i] = s.visit(ctx, region, until) })
	if err := cmp.Or(errs...); ctx.Err() != nil || err != nil || slices.Contains(done, false) {
		return nil, err
	}
	// What is left was deleted or could not be listed.
	for id, each := range s.earlier {
		s.keepEarlier(id, each)
	}
	slices.SortStableFunc(s.stacks, func(a, b *stack) int { return drift.ComparePlaces(&a.place, &b.place) })
	return s, nil
}

// visit goes through a Region as the sweep does, so that what it reads is remembered for the next time.
func (s *survey) visit(ctx context.Context, region string, until time.Time) (done bool, err error) {
	everyStack := steps(func(ctx context.Context, r *check.Region, m *check.Memory[Declared]) error {
		if r.Undescribed != (check.Failure{}) {
			s.unlisted(region, r.Undescribed)
		}
		for each, declared := range m.Ready() {
			s.add(each, declared)
		}
		for _, each := range r.Stacks {
			if each.ID != "" && (!each.Settled() && each.Status != "REVIEW_IN_PROGRESS" && each.Status != "ROLLBACK_COMPLETE" || each.Failed()) {
				// A recheck goes by this.
				m.Sketch(each, s.addUnsettled(ctx, r, each))
			}
		}
		if r.Focus != nil {
			s.addRemembered(r, m)
		}
		return nil
	})
	everyStack.Wants = func(*check.Region, *check.Stack) bool { return true }
	runner := check.Runner{Env: s.audit.Env, Checks: check.List{{Name: name, Region: everyStack}}}
	_, done, err = runner.Region(ctx, check.Job{Account: s.audit.where.Account, Region: region, Subjects: s.afresh(ctx, region)}, check.Result{}, until)
	return done, err
}

func (s *survey) unlisted(where string, failure check.Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if failure.Denied {
		s.closed = append(s.closed, where)
	} else {
		s.blind[""] = fmt.Errorf("the stacks in %s could not be listed: %s", where, failure.Reason)
	}
}

func (s *survey) add(listed *check.Stack, declared Declared) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := &stack{place: listed.Place, declared: declared, changedAt: listed.ChangedAt(), unsettled: !listed.Settled() || listed.Failed()}
	moved := strings.HasSuffix(listed.Status, "_IN_PROGRESS")
	if before := s.earlier[listed.ID]; before == nil {
		moved = moved || now.changedAt.After(s.audit.began) ||
			slices.ContainsFunc(declared.Resources, func(r Resource) bool { return r.UpdatedAt.After(s.audit.began) })
	} else if moved = moved || !now.changedAt.Equal(before.changedAt); !moved && !now.unsettled {
		now = before
		delete(s.earlier, listed.ID)
	}
	if moved {
		now.unsettled, s.moving[listed.ID] = true, true
	}
	s.stacks = append(s.stacks, now)
}

// keepEarlier lets a version of a stack that is no more explain access, which it may still have had.
func (s *survey) keepEarlier(id string, before *stack) {
	old := *before
	old.unsettled, s.moving[id] = true, true
	s.stacks = append(s.stacks, &old)
}

// addUnsettled reads a stack that the sweep does not remember: one that is being deployed, or is stuck, or failed to be read.
func (s *survey) addUnsettled(ctx context.Context, r *check.Region, listed *check.Stack) Declared {
	services := []string{""}
	resources, err := r.Cloud.Stacks(r.Account, r.Name).Resources(ctx, listed.ID)
	if err == nil {
		services = grantedServices(resources)
	}
	var declared Declared
	if err == nil && len(services) > 0 {
		source := &check.Source{Stack: listed, Resources: func() ([]cloud.StackResource, error) { return resources, nil }}
		var body string
		if body, err = r.Cloud.Lookups(r.Account, r.Name).Template(ctx, listed.ID); err == nil {
			source.Template, err = template.Parse(body)
		}
		if err == nil {
			declared, err = digest(ctx, r, source)
		}
	}
	if s.add(listed, declared); err == nil || cloud.Is(err, cloud.Gone) {
		return declared
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, service := range services {
		s.blind[service] = fmt.Errorf("stack %s in %s could not be read: %w", listed.Name, r.Name, err)
	}
	return Declared{Unread: services}
}

// grantedServices names the services in which these resources can grant to another stack's holder.
func grantedServices(resources []cloud.StackResource) (services []string) {
	for _, listed := range resources {
		_, isHolder := (Resource{Type: listed.Type}).holder()
		if declarations[listed.Type] != nil && (!isHolder || listed.Type == cloud.ManagedPolicy || listed.Type == cloud.User) {
			services = append(services, serviceOf(listed.Type))
		}
	}
	return services
}

func serviceOf(resourceType string) string {
	return resourceType[:strings.LastIndex(resourceType, ":")]
}

// blindTo says why an addition to such a holder cannot be called undeclared, if it cannot.
func (s *survey) blindTo(holderType string) error {
	if err := cmp.Or(s.blind[serviceOf(holderType)], s.blind[""]); err != nil {
		return fmt.Errorf("it has access that none of the stacks read declares, but %w", err)
	}
	return nil
}

func (s *survey) caveat() string {
	switch slices.Sort(s.closed); len(s.closed) {
	case 0:
		return ""
	case 1:
		return "The sweep is not allowed to list stacks in " + s.closed[0] + ", so one there could declare this."
	}
	return fmt.Sprintf("The sweep is not allowed to list stacks in %d Regions, such as %s, so one there could declare this.", len(s.closed), s.closed[0])
}
