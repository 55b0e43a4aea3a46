package sweep

import (
	"context"
	"errors"

	"driftsweep/internal/config"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
	"driftsweep/internal/state/store"
)

// DeployedConfig reads a deployment's driftsweep.yaml, with notes for the report. A bad file must not
// stop a sweep, and must not hide anything either.
func DeployedConfig(ctx context.Context, s store.Store) (file config.File, notes []drift.Note, err error) {
	data, _, err := s.Get(ctx, ConfigKey)
	if errors.Is(err, store.ErrNotFound) {
		return file, nil, nil
	}
	if err != nil {
		return file, nil, err
	}
	if file, err = config.Parse("driftsweep.yaml", data); err != nil {
		file = config.Salvage(data)
		notes = append(notes, drift.Note{Code: "config-invalid", Warning: true, Text: "The deployed config file is not valid, " +
			"so this sweep ran without its ignore rules, told no owner, and locked no StackSet that a faulty scope may protect. " +
			"Mend it with driftsweep config pull and config push. " + mask.Text(err.Error())})
	}
	if file.Warning != "" {
		notes = append(notes, drift.Note{Code: "config-encoding", Warning: true, Text: "The deployed " + file.Warning + "."})
	}
	// The functions' policies name the role, so only the template can change it.
	file.Scope.Role = ""
	return file, notes, nil
}

// ReadOnly gives a gate a deployment's store. What the sweep writes, its report included, stays in memory.
func ReadOnly(deployed store.Store) store.Store {
	return store.WithScratch(store.WithScratch(store.Overlay(deployed), WorkPrefix), ReportPrefix)
}
