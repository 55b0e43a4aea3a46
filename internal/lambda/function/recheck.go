package function

import (
	"context"
	"os"
	"time"

	"driftsweep/internal/lambda/handler"
)

// Rechecker connects the queue, and slows the function's calls to its share. Without a queue, as in sam local invoke, nothing is handed back.
func (f *Function) Rechecker() *handler.Rechecker {
	f.cloud.Limit(handler.RecheckShare)
	r := &handler.Rechecker{Handler: &f.Handler, Enqueue: func(context.Context, string, time.Duration) error {
		f.Log.Info("QUEUE_URL is empty, so there will be no second look")
		return nil
	}}
	if address := os.Getenv("QUEUE_URL"); address != "" {
		r.Enqueue = f.cloud.Queue(address).Send
	}
	return r
}
