package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"driftsweep/internal/cli/progress"
	"driftsweep/internal/cloud/awscloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/notify"
	"driftsweep/internal/notify/message"
	"driftsweep/internal/report/format"
	"driftsweep/internal/state"
	"driftsweep/internal/state/store"
	"driftsweep/internal/state/store/dirstore"
	"driftsweep/internal/sweep"
)

// destinations connects the topics that the flags name.
func (a *App) destinations(provider *awscloud.Provider, s store.Store, settings sweep.Settings, topicARN, ownerTopicARN string) (notify.Setup, error) {
	setup := notify.Setup{Topic: topicARN, OwnerTopic: ownerTopicARN, Settings: settings, Pages: notify.Pages{Store: s, Now: a.Clock.Now}}
	if topicARN != "" {
		topic, err := provider.Topic(topicARN)
		if err != nil {
			return setup, fmt.Errorf("--topic: %w", err)
		}
		setup.Publish = topic.Publish
	}
	switch topic, err := provider.Topic(ownerTopicARN); {
	case ownerTopicARN == "":
	case err != nil:
		return setup, fmt.Errorf("--owner-topic: %w", err)
	case ownerTopicARN == topicARN:
		return setup, errors.New("--owner-topic must not be --topic, whose subscribers would get every owner's message too")
	case !settings.Ownership.On():
		return setup, errors.New("--owner-topic has nobody to tell: add ownerTag or owners to the config file")
	default:
		setup.PublishToOwner = topic.PublishWithAttributes
	}
	return setup, nil
}

// sweep runs a sweep, prints it and tells its other destinations. It tells them whatever else has failed.
func (a *App) sweep(ctx context.Context, engine *sweep.Engine, settings sweep.Settings, o *output, setup notify.Setup) (*drift.Report, error) {
	var printErr error
	var saying sync.Mutex
	setup.Say = func(text string) {
		saying.Lock()
		defer saying.Unlock()
		fmt.Fprintln(a.Stderr, printable(text))
	}
	engine.Page, engine.Destinations = format.Page, append(notify.Destinations(setup), terminal(&printErr))
	report, err := a.runShowingProgress(ctx, engine, settings)
	if report == nil {
		return nil, err
	}
	printErr = a.print(o, report)
	// State that could not be written has been complained of once already.
	announceErr := engine.Announce(context.WithoutCancel(ctx), report)
	if err != nil && errors.Is(announceErr, state.ErrUnsaved) && setup.Publish == nil {
		announceErr = nil
	}
	return report, errors.Join(err, announceErr)
}

func (a *App) runShowingProgress(ctx context.Context, engine *sweep.Engine, settings sweep.Settings) (*drift.Report, error) {
	display := progress.New(a.Stderr, isTerminal(a.Stderr))
	engine.Watch = display.Update
	engine.Log = slog.New(slog.NewTextHandler(a.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	if isTerminal(a.Stderr) {
		display.Say("Finding stacks and StackSets...")
	}
	unwatch := context.AfterFunc(ctx, func() {
		display.Say("Stopping the operations that this scan started. Press Ctrl-C again to leave them running.")
	})
	report, err := engine.Run(ctx, sweep.NewID(engine.Clock.Now()), settings)
	unwatch()
	display.Close()
	return report, err
}

// terminal has heard a report if printing it did not fail.
func terminal(printErr *error) sweep.Destination {
	return sweep.Destination{
		Reader: state.Reader{Name: state.Terminal}, AsIs: true,
		Deliver: func(context.Context, *drift.Report) error { return *printErr },
	}
}

// publishFailure tells the topic, if there is one, that there will be no report. It depends on nothing that may be what broke.
func (a *App) publishFailure(ctx context.Context, topicARN, profile string, timeout time.Duration, cause error) error {
	if topicARN == "" || ctx.Err() != nil {
		return nil
	}
	const patience = 15 * time.Second
	ctx, cancel := context.WithTimeout(ctx, min(patience, max(timeout, time.Second)))
	defer cancel()
	arn, _ := drift.ParseARN(topicARN)
	var topic *awscloud.Topic
	cfg, err := loadAWS(ctx, profile, arn.Region, "")
	if err == nil {
		topic, err = awscloud.New(cfg, "", a.Clock).Topic(topicARN)
	}
	if err != nil {
		// With no credentials or no topic there is nobody to tell, and the cause says which.
		return nil
	}
	m := message.ForFailure(message.Failure{Region: arn.Region, Cause: mask.Text(cause.Error()), At: a.Clock.Now()})
	if err := topic.Publish(ctx, m.Subject, m.Body); err != nil {
		return fmt.Errorf("the topic could not be told of this either: %w", err)
	}
	return nil
}

// expireReports does for a directory what the bucket's lifecycle rule does. The latest whole sweep's report stays.
func (a *App) expireReports(ctx context.Context, s store.Store, days int) {
	directory, local := s.(*dirstore.Store)
	if !local || days == 0 {
		return
	}
	latest, err := sweep.LatestReport(ctx, s)
	if err == nil {
		err = directory.Expire(ctx, sweep.ReportPrefix, a.Clock.Now().AddDate(0, 0, -days), func(key string) bool {
			return strings.HasPrefix(key, sweep.ReportPrefix+latest+".")
		})
	}
	if err != nil {
		fmt.Fprintln(a.Stderr, "Old reports could not be deleted:", printable(err.Error()))
	}
}
