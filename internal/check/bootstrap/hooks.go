package bootstrap

import (
	"regexp"
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
)

// bootstrap is what sets a host up: the resolved user data of a resource, and the Init blocks that it can name.
type bootstrap struct {
	logicalID, stack string
	userData         *template.Node
	// initOf returns a resource's resolved Init block, or nil.
	initOf func(logicalID string) *template.Node
}

var (
	commentLine = regexp.MustCompile(`(?m)^[ \t]*[#;].*$`)
	hookHeading = regexp.MustCompile(`\[[\w .\x00-]+\]["']?[ \t]*(\r?\n|\\n|>)`)
	hookTrigger = regexp.MustCompile(`\btriggers[ \t]*[=:].*post\.update`)
	hookPath    = regexp.MustCompile(`\bpath[ \t]*[=:][ \t]*(Resources\.[\w:.\x00-]+)`)
	// An action goes on after a backslash, or on an indented line of further options.
	hookAction = regexp.MustCompile(`\baction[ \t]*[=:]((?:\\\r?\n|\n[ \t]+-|.)*)`)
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

// hooks maps the metadata that cfn-hup watches to the configs that a change of it applies again. A watched path
// is Resources, a logical id, Metadata and so on, joined by dots. Installed holds the configs that the host has run.
func (b bootstrap) hooks(installed []config) map[string][]config {
	if daemonStopped(installed) {
		return nil
	}
	reruns := map[string][]config{}
	for _, file := range b.hookFiles(installed) {
		for _, hook := range hookHeading.Split(commentLine.ReplaceAllString(file, ""), -1) {
			path, action := hookPath.FindStringSubmatch(hook), hookAction.FindStringSubmatch(hook)
			if path == nil || action == nil || !hookTrigger.MatchString(hook) {
				continue
			}
			steps := strings.Split(path[1], ".")
			if len(steps) == 2 {
				steps = append(steps, "Metadata")
			}
			if run, _ := b.configsRunBy(action[1], installed); len(run) > 0 && steps[2] == "Metadata" && !strings.Contains(path[1], template.Hole) {
				watched := strings.Join(steps, ".")
				reruns[watched] = append(reruns[watched], run...)
			}
		}
	}
	return reruns
}

// hookFiles returns the hook files that Init writes, and the scripts that write such a file.
func (b bootstrap) hookFiles(installed []config) []string {
	isHookFile := func(text string) bool {
		return strings.Contains(text, "hooks.conf") || strings.Contains(text, "hooks.d")
	}
	var files []string
	phrases := template.Phrases(b.userData)
	for _, c := range installed {
		phrases = append(phrases, template.Phrases(c.body)...)
	}
	for _, phrase := range phrases {
		if isHookFile(phrase.Text) || slices.ContainsFunc(phrase.Path, isHookFile) {
			files = append(files, phrase.Text)
		}
	}
	return files
}

func daemonStopped(installed []config) bool {
	for _, c := range installed {
		for _, services := range c.body.Get("services").All() {
			if running := services.Get("cfn-hup", "ensureRunning"); running.Is(template.Scalar) && !running.True() {
				return true
			}
		}
	}
	return false
}
