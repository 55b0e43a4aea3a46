package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"driftsweep/internal/config"
	"driftsweep/internal/config/rules"
	"driftsweep/internal/drift"
)

type ignoreFlags struct {
	deploymentFlags
	ignoreFilter
	// terms are the new rules' reason, last day, author and ticket.
	terms                          drift.IgnoreRule
	config, state, report          string
	anyValue, dryRun, deployedOnly bool
}

func (a *App) ignoreCommand() *cobra.Command {
	var f ignoreFlags
	cmd := &cobra.Command{
		Use:   "ignore [ID...] --reason TEXT",
		Short: "Add rules that accept findings as they are today",
		Long: `Append ignore rules to driftsweep.yaml, keeping its comments. The rules accept today's values and no others.
Choose findings by their ids or their groups' ids, by filters, or with --all. They are looked up in your own scans,
and then in the deployed sweeper's.`,
		Example: `  driftsweep ignore f-0123456789abcdef --reason "Load test" --until 2027-03-31
  driftsweep ignore --owner payments --max-severity medium --reason "Backlog" --ticket PAY-412 --dry-run`,
		RunE: func(cmd *cobra.Command, ids []string) error {
			f.deployedOnly = cmd.Flags().Changed("deployment")
			for _, name := range []string{"owner", "max-severity"} {
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
					return fmt.Errorf("--%s is empty: give it a value or leave it out", name)
				}
			}
			for _, id := range ids {
				f.ids = append(f.ids, strings.TrimSpace(id))
			}
			return a.ignore(cmd.Context(), &f)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.all, "all", false, "accept every open finding")
	flags.StringVar(&f.owner, "owner", "", "only the findings of the owner with this `NAME`")
	flags.StringArrayVar(&f.stacks, "stack", nil, "only findings in stacks or StackSets that match this `GLOB`; can be repeated")
	flags.StringVar(&f.maxSeverity, "max-severity", "", "only findings of this `SEVERITY` or lower")
	flags.StringVar(&f.terms.Reason, "reason", "", "why this is acceptable (required)")
	flags.StringVar(&f.terms.Until, "until", "", "last day on which the rules apply, as `YYYY-MM-DD`")
	flags.StringVar(&f.terms.By, "by", "", "`NAME` of who accepts it")
	flags.StringVar(&f.terms.Ticket, "ticket", "", "the ticket that records it")
	flags.BoolVar(&f.anyValue, "any-value", false, "also accept later values at the same paths, unless they are more severe")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the rules and what they cover, and write nothing")
	flags.StringVar(&f.state, "state", "", "look only in `DIR` or s3://BUCKET/PREFIX")
	flags.StringVar(&f.report, "report", "", "look only in this JSON report `FILE`, such as one from inspect")
	addConfigFlag(cmd, &f.config)
	f.add(cmd)
	return cmd
}

func (f *ignoreFlags) check(now time.Time) error {
	for _, text := range []*string{&f.terms.Reason, &f.terms.By, &f.terms.Ticket} {
		*text = strings.TrimSpace(*text)
	}
	if strings.Trim(f.terms.Reason, " \t.…") == "" {
		return errors.New("say why with --reason, so that the next person knows whether the rule still holds")
	}
	if until := f.terms.Until; until != "" {
		if _, err := time.Parse(time.DateOnly, until); err != nil {
			return fmt.Errorf("--until: %q is not a date like %s", until, now.Format(time.DateOnly))
		}
		if until < now.UTC().Format(time.DateOnly) {
			return fmt.Errorf("--until: %s is in the past", until)
		}
	}
	return f.compile()
}

func (a *App) ignore(ctx context.Context, f *ignoreFlags) error {
	if err := f.check(a.Clock.Now()); err != nil {
		return err
	}
	f.config = cmp.Or(f.config, findConfig())
	data, err := readIfThere(f.config)
	if err != nil {
		return err
	}
	file, err := a.parseConfig(f.config, data)
	if err != nil {
		return err
	}
	chosen, err := a.choose(ctx, f, file.Rules)
	if err != nil {
		return err
	}
	var added []drift.IgnoreRule
	if f.anyValue {
		added = rules.Narrowest(chosen.findings, f.terms)
	} else if err = a.dropUnpinnable(&chosen, len(f.ids) > 0); err == nil {
		added = rules.Pinned(chosen.findings, f.terms)
	}
	if err != nil {
		return err
	}
	count, err := a.appendRules(ctx, f, added)
	if err != nil {
		return fmt.Errorf("%s: %w", f.config, err)
	}
	if count == 0 {
		fmt.Fprintf(a.Stdout, "%s has that rule already.\n", f.config)
		return nil
	}
	a.describeIgnored(f, chosen, count)
	return nil
}

func readIfThere(name string) ([]byte, error) {
	data, err := readSmallFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// appendRules returns how many of the rules the file lacked. It reads the file again under the lock,
// since another command may have added to it meanwhile.
func (a *App) appendRules(ctx context.Context, f *ignoreFlags, added []drift.IgnoreRule) (int, error) {
	if !f.dryRun {
		unlock, err := lockUserFile(ctx, f.config)
		if err != nil {
			return 0, err
		}
		defer unlock()
	}
	before, err := readIfThere(f.config)
	if err != nil {
		return 0, err
	}
	if added, err = config.Lacking(before, added); err != nil || len(added) == 0 {
		return 0, err
	}
	after, err := config.AppendIgnore(before, added)
	switch {
	case err != nil:
		return 0, err
	case f.dryRun:
		fmt.Fprint(a.Stdout, "ignore:\n", config.IgnoreText(added), "\n")
		return len(added), nil
	}
	return len(added), writeUserFile(f.config, after)
}

// dropUnpinnable leaves out findings with a hidden value and no fingerprint, as those from inspect are.
// It fails if one was asked for by name, or none is left.
func (a *App) dropUnpinnable(chosen *choice, named bool) error {
	var dropped []string
	chosen.findings = slices.DeleteFunc(chosen.findings, func(f drift.Finding) bool {
		blind := slices.ContainsFunc(f.Differences, func(d drift.Difference) bool { return !rules.Pinnable(&d) && d.Fingerprint == "" })
		if blind {
			dropped = append(dropped, f.ID)
		}
		return blind
	})
	if len(dropped) == 0 {
		return nil
	}
	problem := "this report has no fingerprint for the hidden values of " + listIDs(dropped) +
		", so no rule can accept just those: use a report from scan, add a reveal rule, or pass --any-value"
	if named || len(chosen.findings) == 0 {
		return errors.New(problem)
	}
	a.warn("some findings were left out, because " + problem)
	return nil
}

func listIDs(ids []string) string {
	const most = 5
	if len(ids) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:most], ", "), len(ids)-most)
	}
	return strings.Join(ids, ", ")
}

func (a *App) describeIgnored(f *ignoreFlags, chosen choice, ruleCount int) {
	verb := "Added"
	if f.dryRun {
		verb = "Would add"
	}
	fmt.Fprintf(a.Stdout, "%s %s for %s to %s:\n", verb, plural(ruleCount, "rule"), plural(len(chosen.findings), "finding"), f.config)
	var keyed []string
	for _, finding := range chosen.findings {
		fmt.Fprintln(a.Stdout, printable(fmt.Sprintf("  %s  %-8s  %s %s  %s  %s", finding.ID, finding.Severity, finding.Account, finding.Region,
			cmp.Or(finding.StackSet, finding.Stack), cmp.Or(finding.ConstructPath, finding.LogicalID, string(finding.Kind)))))
		if slices.ContainsFunc(finding.Differences, func(d drift.Difference) bool { return finding.Fingerprint != "" || !f.anyValue && !rules.Pinnable(&d) }) {
			keyed = append(keyed, finding.ID)
		}
	}
	if f.anyValue {
		fmt.Fprintln(a.Stdout, "Later changes to the same properties are hidden too, unless they are more severe.")
	} else {
		fmt.Fprintln(a.Stdout, "Only today's values are accepted. Any other is reported again.")
	}
	if len(keyed) > 0 && !chosen.deployed {
		a.warn("the hidden values of " + listIDs(keyed) + " are named by fingerprints, which hold only with the state that made this report. " +
			"If that is not the deployed sweeper's, run this again with --deployment for the rules to hold there.")
	}
	if chosen.deployed && !f.dryRun {
		fmt.Fprintln(a.Stdout, `Run "driftsweep config push" to apply this to the deployed sweeper.`)
	}
}
