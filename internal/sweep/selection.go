package sweep

import (
	"errors"
	"slices"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
)

// selection is a scope's name and tag filters, compiled.
type selection struct {
	scope                 drift.Scope
	stacks, sets, exclude rules.Globs
	tags                  rules.Tags
	only                  []drift.Place
}

func newSelection(settings Settings) (*selection, error) {
	scope := settings.Scope
	s := &selection{scope: scope, only: settings.Only}
	var errs []error
	compile := func(patterns ...string) rules.Globs {
		globs, err := rules.CompileGlobs(patterns)
		errs = append(errs, err)
		return globs
	}
	s.stacks, s.sets, s.exclude = compile(scope.Stacks...), compile(scope.StackSets...), compile(scope.Exclude...)
	var err error
	s.tags, err = rules.CompileTags(scope.Tags)
	return s, errors.Join(append(errs, err)...)
}

func (s *selection) wantsStacks() bool { return len(s.scope.Stacks) > 0 || len(s.scope.StackSets) == 0 }
func (s *selection) wantsSets() bool   { return len(s.scope.StackSets) > 0 || len(s.scope.Stacks) == 0 }
func (s *selection) direct() bool      { return s.scope.Direct || len(s.scope.Accounts) > 0 }

// stack selects a nested stack with its root, and excludes an instance's stack with its StackSet.
func (s *selection) stack(p drift.Place) bool {
	names := stackNames(p)
	if !s.wantsStacks() || len(s.scope.Stacks) > 0 && !slices.ContainsFunc(names, s.stacks.Match) {
		return false
	}
	if s.only != nil && !slices.Contains(s.only, drift.Place{Account: p.Account, Region: p.Region, Stack: names[len(names)-1]}) {
		return false
	}
	if set := drift.StackSetOf(names[len(names)-1]); set != "" {
		names = append(names, set)
	}
	return !slices.ContainsFunc(names, s.exclude.Match)
}

func stackNames(p drift.Place) []string {
	if p.RootStack == "" {
		return []string{p.Stack}
	}
	return []string{p.Stack, p.RootStack}
}

func (s *selection) set(name string) bool {
	return s.wantsSets() && (len(s.scope.StackSets) == 0 || s.sets.Match(name)) && !s.exclude.Match(name)
}

// covers reports whether the names alone put a place in scope.
func (s *selection) covers(p drift.Place) bool {
	return p.StackSet != "" && s.set(p.StackSet) || s.stack(p)
}

// matching returns the patterns that match at least one of the names.
func matching(patterns, names []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
		glob, err := rules.CompileGlobs([]string{pattern})
		return err != nil || !slices.ContainsFunc(names, glob.Match)
	})
}
