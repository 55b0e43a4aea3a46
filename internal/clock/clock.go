// Package clock lets the demo run a sweep faster than real time.
package clock

import (
	"context"
	"time"
)

// Clock tells the time and waits. The zero value is the real clock.
type Clock struct {
	origin time.Time
	began  time.Time
	speed  float64
}

// Fast returns a clock that starts at origin and runs speed times faster than real time.
func Fast(origin time.Time, speed float64) Clock {
	return Clock{origin: origin, began: time.Now(), speed: speed}
}

// Now returns the current time in UTC.
func (c Clock) Now() time.Time {
	if c.speed == 0 {
		return time.Now().UTC()
	}
	return c.origin.Add(time.Duration(float64(time.Since(c.began)) * c.speed)).UTC()
}

// Real converts a span of this clock's time to real time.
func (c Clock) Real(d time.Duration) time.Duration {
	if c.speed == 0 {
		return d
	}
	return time.Duration(float64(d) / c.speed)
}

// Sleep waits for d, or until the context ends.
func (c Clock) Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(c.Real(d))
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Until returns a context that ends at the given time on this clock.
func (c Clock) Until(ctx context.Context, t time.Time) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.Real(t.Sub(c.Now())))
}
