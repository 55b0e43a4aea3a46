package bootstrap

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
)

// config is one named part of a resource's Init block.
type config struct {
	resource, name string
	body           *template.Node
}

var (
	// A call goes on after a backslash, a caret or a backtick, or on an indented line of further options.
	initCall = regexp.MustCompile(`cfn-init(?:\.exe)?["']?((?:[\\^\x60]\r?\n|\n[ \t]+-|[^\n;&|])*)`)
	option   = regexp.MustCompile(`(?:^|\s)(--[a-z-]+|-[a-z])(?:[\s=\\^\x60]*["']?([^\s"'\\-][^\s"'\\]*))?`)
	literal  = regexp.MustCompile(`^[\w.:/,-]+$`)
)

// configsRunBy lists the configs that a script has cfn-init apply, itself or through a script that Init has written.
// It also reports whether the script calls cfn-init at all.
func (b bootstrap) configsRunBy(script string, installed []config) (run []config, calls bool) {
	scripts := []string{script}
	for _, c := range installed {
		for path, file := range c.body.Get("files").All() {
			if strings.Contains(script, path) {
				scripts = append(scripts, textOf(file.Get("content")))
			}
		}
	}
	for _, call := range initCall.FindAllStringSubmatch(commentLine.ReplaceAllString(strings.Join(scripts, "\n"), ""), -1) {
		options := map[string]string{}
		for _, o := range option.FindAllStringSubmatch(call[1], -1) {
			options[o[1]] = o[2]
		}
		// Linking to the program or installing it is no call.
		resource := cmp.Or(options["--resource"], options["-r"])
		if resource == "" && len(options) == 0 && !strings.ContainsAny(call[1], "$"+template.Hole) {
			continue
		}
		calls = true
		// What is named by a variable gets the benefit of the doubt.
		if stack := cmp.Or(options["--stack"], options["-s"]); literal.MatchString(stack) && stack != b.stack && !strings.Contains(stack, ":stack/"+b.stack+"/") {
			continue
		}
		if !literal.MatchString(resource) {
			resource = b.logicalID
		}
		run = append(run, b.configs(resource, cmp.Or(options["--configsets"], options["-c"], "default"))...)
	}
	return run, calls
}

// configs lists a resource's configs that are in the given config sets, or all of them if those are not known.
func (b bootstrap) configs(resource, sets string) (found []config) {
	init := b.initOf(resource)
	names, known := map[string]bool{}, literal.MatchString(sets)
	if init.Get("configSets") == nil {
		names["config"] = true
	} else {
		known = known && expand(init.Get("configSets"), strings.Split(sets, ","), names, nil)
	}
	for name, body := range init.All() {
		if name != "configSets" && (names[name] || !known) {
			found = append(found, config{resource, name, body})
		}
	}
	return found
}

// expand adds the configs of some sets to names, and reports whether all of them could be worked out.
func expand(all *template.Node, sets []string, names map[string]bool, within []string) bool {
	for _, set := range sets {
		members := all.Get(set)
		if members.Is(template.Scalar) {
			names[members.Text] = true
			continue
		}
		if !members.Is(template.List) || slices.Contains(within, set) {
			return false
		}
		for _, member := range members.Items {
			if member.Is(template.Scalar) {
				names[member.Text] = true
			} else if !expand(all, []string{member.Get("ConfigSet").Value()}, names, append(slices.Clip(within), set)) {
				return false
			}
		}
	}
	return true
}
