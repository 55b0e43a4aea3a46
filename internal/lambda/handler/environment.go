package handler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"driftsweep/internal/check/all"
	"driftsweep/internal/config"
	"driftsweep/internal/drift"
	"driftsweep/internal/sweep"
)

// Environment is the template's parameters, as they reach a function's environment.
type Environment struct {
	Name, Region, Bucket string
	// Getenv reads the settings, which only plan-sweep is given.
	Getenv func(string) string
}

// settings reads the template's parameters. Anything unset takes its default.
func (d Environment) settings() (settings sweep.Settings, err error) {
	list := func(name string) []string { return drift.SplitList(d.Getenv(name)) }
	flag := func(name string) bool { return d.Getenv(name) == "true" }
	number := func(name string) float64 {
		text := d.Getenv(name)
		n, parseErr := strconv.ParseFloat(text, 64)
		if text != "" && (parseErr != nil || n <= 0) {
			err = fmt.Errorf("%s is %q, which is not a positive number", name, text)
		}
		return n
	}
	minutes := func(name string) time.Duration { return time.Duration(number(name) * float64(time.Minute)) }
	settings = sweep.Settings{
		Name: d.Name, Region: d.Region, Notify: drift.NotifyMode(d.Getenv("NOTIFY")),
		Scope: drift.Scope{
			Regions: list("REGIONS"), Stacks: list("STACKS"), StackSets: list("STACK_SETS"), Exclude: list("EXCLUDE"), Tags: list("TAGS"),
			Org: flag("ORGANIZATION"), OUs: list("ORGANIZATIONAL_UNITS"), Accounts: list("ACCOUNTS"),
			Direct: flag("DIRECT"), DelegatedAdmin: flag("DELEGATED_ADMIN"),
		},
		Timeout: minutes("DEADLINE_MINUTES"), OperationTimeout: minutes("OPERATION_MINUTES"),
		ConcurrentAccounts: int(number("CONCURRENT_ACCOUNTS")),
	}
	// Zero is automatic.
	if d.Getenv("CONCURRENT_BATCHES") != "0" {
		settings.ConcurrentBatches = int(number("CONCURRENT_BATCHES"))
	}
	for _, name := range list("SKIP_CHECKS") {
		if !slices.Contains(all.Checks.Names(), drift.Check(name)) {
			err = fmt.Errorf("SkipChecks has %q, which is not a check", name)
		}
		settings.SkipChecks = append(settings.SkipChecks, drift.Check(name))
	}
	if err == nil {
		err = config.ValidateScope(settings.Scope)
	}
	if err != nil {
		err = fmt.Errorf("read the stack's parameters: %w", err)
	}
	return settings, err
}

// executionLink opens a sweep's execution in the console.
func (d Environment) executionLink(executionARN string) string {
	if !strings.HasPrefix(executionARN, "arn:") {
		return ""
	}
	return drift.ConsoleLink(d.Region, "states/home", "/v2/executions/details/"+executionARN)
}
