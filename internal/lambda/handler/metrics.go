package handler

import (
	"log/slog"

	"driftsweep/internal/drift"
)

type metric struct {
	Name  string  `json:"Name"`
	Unit  string  `json:"Unit"`
	Value float64 `json:"-"`
}

func sweepMetrics(r *drift.Report) []metric {
	count := func(name string, n int) metric { return metric{name, "Count", float64(n)} }
	c := r.Counts
	return []metric{
		count("CriticalFindings", c.Critical), count("HighFindings", c.High), count("MediumFindings", c.Medium), count("LowFindings", c.Low),
		count("NewFindings", c.New+c.Changed), count("Targets", c.Targets), count("UncheckedTargets", c.Incomplete),
		{"SweepDuration", "Seconds", r.Sweep.FinishedAt.Sub(r.Sweep.StartedAt).Seconds()},
	}
}

// emit writes one log line in CloudWatch's embedded metric format, which needs no permission and no call.
func (h *Handler) emit(log *slog.Logger, metrics []metric) {
	type directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []metric
	}
	fields := []any{"Deployment", h.Deployment.Name, "_aws", struct {
		Timestamp         int64
		CloudWatchMetrics []directive
	}{h.Engine.Clock.Now().UnixMilli(), []directive{{"driftsweep", [][]string{{"Deployment"}}, metrics}}}}
	for _, m := range metrics {
		fields = append(fields, slog.Float64(m.Name, m.Value))
	}
	log.Info("metrics", fields...)
}
