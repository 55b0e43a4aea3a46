package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
)

// scopeList is a list in a scope, with the check for each of its values.
type scopeList struct {
	key    string
	values *[]string
	check  func(string) error
}

func scopeLists(s *drift.Scope) []scopeList {
	return []scopeList{
		{"regions", &s.Regions, checkScopeRegion},
		{"stacks", &s.Stacks, checkNameGlob},
		{"stackSets", &s.StackSets, checkNameGlob},
		{"exclude", &s.Exclude, checkNameGlob},
		{"ous", &s.OUs, checkUnit},
		{"accounts", &s.Accounts, checkAccount},
	}
}

// ValidateScope checks a scope that came from flags or parameters as Parse checks one from a file.
func ValidateScope(s drift.Scope) error {
	lists := append(scopeLists(&s), scopeList{"tags", &s.Tags, checkTag})
	if s.Role != "" {
		lists = append(lists, scopeList{"role", &[]string{s.Role}, checkRole})
	}
	for _, list := range lists {
		for _, value := range *list.values {
			if err := list.check(value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) scope(n *yaml.Node) drift.Scope {
	var s drift.Scope
	r.mapping(n, "scope", r.scopeFields(&s))
	return s
}

func (r *reader) scopeFields(s *drift.Scope) []field {
	var fields []field
	for _, list := range scopeLists(s) {
		check := unchanged(list.check)
		if list.values == &s.Accounts {
			check = func(text string) (string, error) { return plainAccount(text), checkAccount(plainAccount(text)) }
		}
		fields = append(fields, field{list.key, func(n *yaml.Node) { *list.values = r.list(n, list.key, check) }})
	}
	flag := func(key string, value *bool) field {
		return field{key, func(n *yaml.Node) { *value = r.boolean(n, key) }}
	}
	return append(fields,
		field{"tags", func(n *yaml.Node) { s.Tags = r.tags(n) }},
		field{"role", func(n *yaml.Node) { s.Role, _ = r.checked(n, "role", unchanged(checkRole)) }},
		flag("org", &s.Org), flag("direct", &s.Direct), flag("delegatedAdmin", &s.DelegatedAdmin),
	)
}

func unchanged(check func(string) error) func(string) (string, error) {
	return func(text string) (string, error) { return text, check(text) }
}

// tags reads a map from key to glob, or conditions spelled as on the command line.
func (r *reader) tags(n *yaml.Node) []string {
	if n.Kind != yaml.MappingNode {
		return r.list(n, "a tag", unchanged(checkTag))
	}
	var conditions []string
	for _, e := range r.entries(n, map[*yaml.Node]bool{}) {
		condition, ok := r.scalar(e.key, "a tag's key")
		if strings.Contains(condition, "=") {
			r.fail(e.key, "the tag key %q holds =, which driftsweep cannot select by", clip(condition))
			continue
		}
		if ok && !isNull(e.value) {
			var glob string
			glob, ok = r.checked(e.value, "the tag "+clip(condition), unchanged(checkGlob))
			condition += "=" + glob
		}
		if ok {
			conditions = append(conditions, condition)
		}
	}
	slices.Sort(conditions)
	return conditions
}

var (
	regionName     = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+){1,2}-[1-9]\d?$`)
	accountID      = regexp.MustCompile(`^\d{12}$`)
	consoleAccount = regexp.MustCompile(`^\d{4}-\d{4}-\d{4}$`)
	unitID         = regexp.MustCompile(`^(r-[0-9a-z]{4,32}|ou-[0-9a-z]{4,32}-[0-9a-z]{8,32})$`)
	roleName       = regexp.MustCompile(`^([\w+=,.@-]+/)*[\w+=,.@-]{1,64}$`)
)

func checkScopeRegion(text string) error {
	if text != drift.AllRegions && !regionName.MatchString(text) {
		return fmt.Errorf("%q is not a Region: use a name such as eu-west-1, or all%s", clip(text), listHint(text))
	}
	return nil
}

// plainAccount drops the hyphens with which the console shows an account id.
func plainAccount(text string) string {
	if consoleAccount.MatchString(text) {
		return strings.ReplaceAll(text, "-", "")
	}
	return text
}

func checkAccount(text string) error {
	switch {
	case accountID.MatchString(text):
		return nil
	case text != "" && strings.Trim(text, "0123456789") == "":
		return fmt.Errorf("%s has %d digits: an account id has 12, counting any leading zeros", clip(text), len(text))
	}
	return fmt.Errorf("%q is not an account id: use its 12 digits%s", clip(text), listHint(text))
}

func checkUnit(text string) error {
	if !unitID.MatchString(text) {
		return fmt.Errorf("%q is not the id of an organizational unit or root: use one such as ou-ab12-cdef3456 or r-ab12", clip(text))
	}
	return nil
}

func checkRole(text string) error {
	if !roleName.MatchString(text) {
		return fmt.Errorf("%q is not a role name: give the name that the role has in every account, not an ARN", clip(text))
	}
	return nil
}

func checkTag(condition string) error {
	key, glob, _ := strings.Cut(condition, "=")
	if strings.TrimSpace(key) == "" {
		return fmt.Errorf("%q is not a tag condition: use KEY or KEY=GLOB", clip(condition))
	}
	return checkGlob(glob)
}

func checkGlob(pattern string) error {
	_, err := rules.CompileGlobs([]string{pattern})
	return err
}

// checkNameGlob also refuses what no stack, StackSet or type name can match.
func checkNameGlob(pattern string) error {
	switch {
	case pattern == "":
		return errors.New(`an empty name matches nothing: use a name or a glob such as "app-*"`)
	case strings.HasPrefix(pattern, "arn:"):
		return fmt.Errorf("%q is an ARN: use the name alone", clip(pattern))
	case strings.ContainsAny(pattern, "“”‘’"):
		return fmt.Errorf(`%s has curly quotes: use straight ones (")`, clip(pattern))
	case strings.HasPrefix(pattern, "!"):
		return fmt.Errorf("%q matches no name, since a glob cannot be negated: name what it should match", clip(pattern))
	case strings.ContainsAny(pattern, " \t\n\u00a0"), strings.Contains(pattern, ",") && !strings.Contains(pattern, "{"):
		return fmt.Errorf("%q matches no name, since names hold no spaces or commas: give each name separately, as a list or by repeating the flag", clip(pattern))
	}
	return checkGlob(pattern)
}

func listHint(text string) string {
	if strings.ContainsAny(text, ", ") {
		return "; give several separately, as in [a, b]"
	}
	return ""
}
