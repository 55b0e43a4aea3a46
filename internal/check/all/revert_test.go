package all

import (
	"os/exec"
	"strings"
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/report/advice"
)

func TestAPasteShowsTheFinishedChangeSetAndExecutesNothing(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no POSIX shell")
	}
	paste := []string{`PATH=; aws() { echo "$2"; }`}
	for _, s := range advice.Modified(finding(drift.Modified)) {
		paste = append(paste, s.Commands...)
	}
	script := strings.Join(paste, "\n")
	out, err := exec.CommandContext(t.Context(), shell, "-c", script).CombinedOutput()
	if want := "create-change-set\nwait\ndescribe-change-set\ndescribe-stacks\nlist-change-sets\n"; err != nil || string(out) != want {
		t.Errorf("the paste ran %q (%v)", out, err)
	}
	if !strings.Contains(script, "--include-property-values") || !strings.Contains(paste[len(paste)-1], "execute-change-set") {
		t.Error(script)
	}
}
