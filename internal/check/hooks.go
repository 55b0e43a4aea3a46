package check

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
)

// bootstrap is an instance's resolved Init metadata and user data.
type bootstrap struct {
	logicalID      string
	init, userData *template.Node
}

var (
	commentLine = regexp.MustCompile(`(?m)^[ \t]*[#;].*$`)
	hookHeading = regexp.MustCompile(`\[[\w .\x00-]+\]["']?[ \t]*(\r?\n|\\n|>)`)
	hookTrigger = regexp.MustCompile(`\btriggers[ \t]*[=:].*post\.update`)
	hookPath    = regexp.MustCompile(`\bpath[ \t]*[=:][ \t]*(Resources\.[\w:.\x00-]+)`)
	// An action goes on after a backslash, or on an indented line of further options.
	hookAction   = regexp.MustCompile(`\baction[ \t]*[=:]((?:\\\r?\n|\n[ \t]+-|.)*)`)
	initCall     = regexp.MustCompile(`cfn-init(?:\\\r?\n|\n[ \t]+-|.)*`)
	initResource = regexp.MustCompile(`\s(?:--resource|-r)[\s=\\]*["']?(\w+)`)
	// everyBoot matches how cloud-init, EC2Launch and EC2Launch v2 are told to run user data at each start.
	everyBoot = regexp.MustCompile(`(?i)scripts[-_]user["']?\s*,\s*["']?always|<persist>\s*true|frequency:\s*always|^#cloud-boothook`)
)

func textOf(value *template.Node) string {
	var texts []string
	for _, phrase := range template.Phrases(value) {
		texts = append(texts, phrase.Text)
	}
	return strings.Join(texts, "\n")
}

func (b bootstrap) runsAtEveryBoot() bool { return everyBoot.MatchString(textOf(b.userData)) }

// watchedPaths lists the metadata whose change makes a cfn-hup hook rerun cfn-init for this instance.
// Each path starts with Resources, a logical id and Metadata.
func (b bootstrap) watchedPaths() [][]string {
	if b.daemonStopped() {
		return nil
	}
	var paths [][]string
	for _, file := range b.hookFiles() {
		for _, hook := range hookHeading.Split(commentLine.ReplaceAllString(file, ""), -1) {
			path, action := hookPath.FindStringSubmatch(hook), hookAction.FindStringSubmatch(hook)
			if path == nil || action == nil || !hookTrigger.MatchString(hook) || !b.rerunsInit(action[1]) {
				continue
			}
			steps := strings.Split(path[1], ".")
			switch {
			case strings.Contains(path[1], template.Hole):
			case len(steps) == 2:
				paths = append(paths, append(steps, "Metadata"))
			case steps[2] == "Metadata":
				paths = append(paths, steps)
			}
		}
	}
	return paths
}

// hookFiles returns the hook files that Init writes, and the scripts that write such a file.
func (b bootstrap) hookFiles() []string {
	isHookFile := func(text string) bool {
		return strings.Contains(text, "hooks.conf") || strings.Contains(text, "hooks.d")
	}
	var files []string
	for _, phrase := range slices.Concat(template.Phrases(b.init), template.Phrases(b.userData)) {
		if isHookFile(phrase.Text) || slices.ContainsFunc(phrase.Path, isHookFile) {
			files = append(files, phrase.Text)
		}
	}
	return files
}

func (b bootstrap) daemonStopped() bool {
	for _, config := range b.init.All() {
		for _, services := range config.Get("services").All() {
			if running := services.Get("cfn-hup", "ensureRunning"); running.Is(template.Scalar) && !running.True() {
				return true
			}
		}
	}
	return false
}

// rerunsInit reports whether a command runs cfn-init for this instance, itself or in a script that Init writes.
func (b bootstrap) rerunsInit(command string) bool {
	scripts := []string{command}
	for _, config := range b.init.All() {
		for path, file := range config.Get("files").All() {
			if strings.Contains(command, path) {
				scripts = append(scripts, textOf(file.Get("content")))
			}
		}
	}
	for _, call := range initCall.FindAllString(commentLine.ReplaceAllString(strings.Join(scripts, "\n"), ""), -1) {
		// A resource that is named by a variable gets the benefit of the doubt.
		if resource := initResource.FindStringSubmatch(call); resource == nil || resource[1] == b.logicalID {
			return true
		}
	}
	return false
}
