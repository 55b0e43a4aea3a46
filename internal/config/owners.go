package config

import (
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"driftsweep/internal/drift"
)

// ownersOfAnAddress keeps a night's messages to one inbox under the 10 a second at which SNS suspends it.
const ownersOfAnAddress = 10

func (r *reader) owners(n *yaml.Node) (all []drift.Owner) {
	if !isNull(n) && n.Kind != yaml.SequenceNode {
		r.fail(n, `owners must be a list: start each team with "- name: "`)
		return nil
	}
	lines, uses := map[string]int{}, map[string]int{}
	for _, item := range items(n) {
		before := len(r.problems)
		owner := r.owner(item)
		switch first, repeated := lines[owner.Name]; {
		case len(r.problems) > before:
			continue
		case owner.Name == "":
			r.fail(item, `an owner needs a name: add "name: payments"`)
		case repeated:
			r.fail(item, "the owner %q is already at line %d: merge the two, with a list under match if either may match", clip(owner.Name), first)
		}
		for _, address := range owner.Email {
			if uses[address]++; uses[address] == ownersOfAnAddress+1 {
				r.fail(item, "%s is in over %d owners, and SNS suspends an address that gets so much at once: subscribe it to the main topic", address, ownersOfAnAddress)
			}
		}
		lines[owner.Name], all = item.Line, append(all, owner)
	}
	return all
}

func (r *reader) owner(n *yaml.Node) (o drift.Owner) {
	webhook := func(key string, name *string) field {
		return field{key, func(n *yaml.Node) {
			if !isNull(n) {
				*name, _ = r.checked(n, key, unchanged(checkParameterName))
			}
		}}
	}
	r.mapping(n, "an owner", []field{
		{"name", func(n *yaml.Node) { o.Name, _ = r.checked(n, "name", unchanged(checkOwnerName)) }},
		{"match", func(n *yaml.Node) {
			for _, item := range items(n) {
				// One with no condition would take every stack from the other teams.
				if m := r.ownerMatch(item); len(slices.Concat(m.Tags, m.Accounts, m.OUs, m.Stacks, m.StackSets)) > 0 {
					o.Match = append(o.Match, m)
				}
			}
		}},
		{"minSeverity", func(n *yaml.Node) { o.MinSeverity = r.floor(n) }},
		{"email", func(n *yaml.Node) {
			o.Email = slices.Compact(slices.Sorted(slices.Values(r.list(n, "email", unchanged(checkEmail)))))
		}},
		webhook("slack", &o.Slack), webhook("teams", &o.Teams),
	})
	return o
}

var matchKeys = []string{"tags", "accounts", "ous", "stacks", "stackSets"}

// ownerMatch reads its keys as a scope's are read.
func (r *reader) ownerMatch(n *yaml.Node) drift.OwnerMatch {
	var s drift.Scope
	r.mapping(n, "match", slices.DeleteFunc(r.scopeFields(&s), func(f field) bool { return !slices.Contains(matchKeys, f.key) }))
	return drift.OwnerMatch{Tags: s.Tags, Accounts: s.Accounts, OUs: s.OUs, Stacks: s.Stacks, StackSets: s.StackSets}
}

func (r *reader) floor(n *yaml.Node) drift.Severity {
	if isNull(n) {
		return ""
	}
	return choice(r, n, "severity", drift.Severities())
}

func (r *reader) ownerTag(n *yaml.Node) (key string) {
	if !isNull(n) {
		key, _ = r.scalar(n, "ownerTag")
	}
	return key
}

// checkOwnerName allows what a tag's value can be.
func checkOwnerName(name string) error {
	if len([]rune(name)) > 256 || strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New("use one line of at most 256 characters")
	}
	return nil
}

func checkEmail(text string) error {
	if address, err := mail.ParseAddress(text); err != nil || address.Address != text {
		return fmt.Errorf("%q is not an email address: use one such as team@example.com%s", clip(text), listHint(text))
	}
	return nil
}

var parameterName = regexp.MustCompile(`^/?[\w.-]+(/[\w.-]+)*$`)

// checkParameterName never quotes the value, which may be the webhook itself.
func checkParameterName(text string) error {
	if !parameterName.MatchString(text) {
		return errors.New("give the name of a SecureString parameter that holds the webhook's URL, such as /driftsweep/payments-slack, and never the URL itself")
	}
	return nil
}
