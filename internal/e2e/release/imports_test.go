package release

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages, lowest first. A package imports only from its own layer and those before it.
// A name that ends in a slash stands for the packages of that folder that are not listed themselves.
var layers = [][]string{
	{"clock", "parallel", "textfile", "drift/", "state/store", "cfn/"},
	{"cloud", "mask", "judge", "state", "config/rules"},
	{"check", "report/advice"},
	{"check/"},
	{"config/", "report/", "notify/", "testkit/"},
	{"sweep", "sweep/", "report/evidence", "notify", "cli/progress", "lambda/handler"},
	// The layers above are the core, which knows nothing of AWS.
	{"cloud/awscloud", "state/store/s3store", "state/store/dirstore", "notify/slack", "notify/relay", "cli/deployment", "cli/doctor", "lambda/function"},
	{"sim/"},
	{"cli", "e2e/"},
}

const firstOutsideCore = 6

func layerOf(importPath string) int {
	name := strings.TrimPrefix(importPath, "driftsweep/internal/")
	for _, entry := range []string{name, strings.Split(name, "/")[0] + "/"} {
		if at := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, entry) }); at >= 0 {
			return at
		}
	}
	return -1
}

// dependencies maps each package that matches a pattern to everything that it links.
func dependencies(t *testing.T, pattern string) map[string][]string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, pattern).Output()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		all[fields[0]] = fields[1:]
	}
	return all
}

func TestImportsPointOneWay(t *testing.T) {
	for name, imports := range dependencies(t, "../../...") {
		layer := layerOf(name)
		if layer < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, imported := range imports {
			ours, isSimulator := strings.HasPrefix(imported, "driftsweep/"), strings.Contains(name, "/sim")
			if layerOf(imported) > layer && ours || layer < firstOutsideCore && strings.HasPrefix(imported, "github.com/aws/") ||
				isSimulator && ours && !strings.Contains(imported, "/sim") {
				t.Errorf("%s must not depend on %s", name, imported)
			}
		}
	}
}

func TestNoFunctionLinksTheSimulator(t *testing.T) {
	functions := dependencies(t, "../../../functions/...")
	if len(functions) == 0 {
		t.Fatal("no functions were found")
	}
	for name, imports := range functions {
		for _, imported := range imports {
			if strings.Contains(imported, "internal/sim") || strings.Contains(imported, "gofakes3") ||
				strings.Contains(imported, "slack-go") && !strings.Contains(name, "/notify-") {
				t.Errorf("%s links %s", name, imported)
			}
		}
	}
}
