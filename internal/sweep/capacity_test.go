package sweep_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"driftsweep/internal/sweep"
)

func TestTheAutomaticShareOfLambdaConcurrency(t *testing.T) {
	for unreserved, want := range map[int]int{0: 1, 10: 5, 20: 8, 100: 25, 1000: 250, 20000: 1000} {
		if got := sweep.AutomaticBatches(unreserved); got != want {
			t.Errorf("%d of %d, want %d", got, unreserved, want)
		}
	}
}

func TestAnOverrunNamesTheSettingThatCuresIt(t *testing.T) {
	organization := sweep.Workload{Stacks: slices.Repeat([]int{25}, 2000), Rounds: 20}
	for _, test := range []struct {
		work     sweep.Workload
		settings sweep.Settings
		want     string
	}{
		{organization, sweep.Settings{ConcurrentBatches: 8}, "ConcurrentBatches parameter to 20 "},
		{organization, sweep.Settings{ConcurrentBatches: 20}, ""},
		{organization, sweep.Settings{ConcurrentBatches: 250, OperationTimeout: 10 * time.Minute}, "ConcurrentAccounts"},
		{sweep.Workload{Stacks: []int{2000}}, sweep.Settings{ConcurrentBatches: 250, Timeout: 15 * time.Minute}, "Raise the DeadlineMinutes"},
		{sweep.Workload{Stacks: make([]int, 5000)}, sweep.Settings{ConcurrentBatches: 1}, ""},
	} {
		if problem, fix := test.work.Overrun(test.settings); !strings.Contains(fix, test.want) || (problem == "") != (test.want == "") {
			t.Errorf("%+v: %q, %q; want %q", test.settings, problem, fix, test.want)
		}
	}
}
