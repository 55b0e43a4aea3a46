package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"driftsweep/internal/drift"
)

// The codes of the notes that a Set gives.
const (
	NoteExpired = "rule-expired"
	NoteUnused  = "rule-unused"
)

// Notes mentions the expired rules and, if asked, those that have matched nothing so far.
// Ask only after a sweep that was wide enough for that to mean something.
func (s *Set) Notes(mentionUnused bool) []drift.Note {
	var notes []drift.Note
	for _, b := range batches(s.expired) {
		notes = append(notes, drift.Note{Code: NoteExpired, Warning: true, Text: fmt.Sprintf(b.pick(
			"The %s expired after %s and no longer applies. Remove it or extend it.",
			"The %s expired after %s and no longer apply. Remove them or extend them."), b.describe(), b[0].Until)})
	}
	if !mentionUnused {
		return notes
	}
	for _, b := range batches(slices.DeleteFunc(slices.Concat(s.ignore, s.unreadable), func(r ignoreRule) bool { return r.used })) {
		notes = append(notes, drift.Note{Code: NoteUnused, Text: "The " + b.describe() + b.pick(" matches nothing.", " match nothing.")})
	}
	for _, rule := range s.severity {
		if !rule.used {
			notes = append(notes, drift.Note{Code: NoteUnused, Text: "The " + describe("severity", rule.Line, rule.Reason) + " matches nothing."})
		}
	}
	return notes
}

// aboutAccess finds the types and paths that say who may do what.
var aboutAccess = regexp.MustCompile(`(?i)iam|polic|permission|principal|securitygroup|ingress|cidr|acl\b|acl[se]|public|role|access|grant`)

// Loose describes the rules that accept any change to who has access, even a serious one.
func (s *Set) Loose() []string {
	var warnings []string
	for _, b := range batches(slices.DeleteFunc(slices.Clone(s.ignore), func(r ignoreRule) bool {
		subjects := r.Path
		if len(subjects) == 0 {
			subjects = slices.Concat(r.Type, r.Kind)
		}
		return r.Actual != nil || len(r.Fingerprint) > 0 || r.UpTo != "" && r.UpTo.Rank() < drift.High.Rank() ||
			slices.Equal(r.Kind, []string{string(drift.Deleted)}) || !slices.ContainsFunc(subjects, aboutAccess.MatchString)
	})) {
		warnings = append(warnings, "The "+b.describe()+b.pick(" accepts", " accept")+
			` any value, so a later grant of access is hidden too. Add "expected" and "actual" to accept one value only.`)
	}
	return warnings
}

// batch is rules that were written together, and get one note between them.
type batch []ignoreRule

func batches(rules []ignoreRule) []batch {
	var all []batch
	positions := map[[3]string]int{}
	for _, rule := range rules {
		key := [3]string{rule.section, rule.Reason, rule.Until}
		if _, met := positions[key]; !met {
			positions[key], all = len(all), append(all, nil)
		}
		all[positions[key]] = append(all[positions[key]], rule)
	}
	return all
}

func (b batch) pick(one, many string) string {
	if len(b) == 1 {
		return one
	}
	return many
}

func (b batch) describe() string {
	const mostLines = 10
	if len(b) == 1 {
		return b[0].describe()
	}
	var lines []string
	for _, rule := range b[:min(len(b), mostLines)] {
		lines = append(lines, strconv.Itoa(rule.Line))
	}
	if len(b) > mostLines {
		lines[mostLines-1] += " and others"
	}
	return fmt.Sprintf("%d %s rules at lines %s (%q)", len(b), b[0].section, strings.Join(lines, ", "), b[0].Reason)
}
