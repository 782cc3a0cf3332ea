package qemu

import (
	"fmt"
	"time"
)

// ticks reads the processor's time-stamp counter, which an emulated guest reads too.
func ticks() uint64

// clockOption tells an emulated kernel how fast its time-stamp counter runs. It
// would measure that against a timer, which fails when the host is busy, and
// then wait for ever for a tick.
func (c Config) clockOption() string {
	if c.Accel != TCG || c.Arch != "amd64" || c.Incoming {
		return ""
	}
	start, first := sampleTicks()
	time.Sleep(20 * time.Millisecond)
	end, last := sampleTicks()
	return fmt.Sprintf(" tsc_early_khz=%.0f", float64(last-first)/end.Sub(start).Seconds()/1000)
}

// sampleTicks returns the time and the counter from the least disturbed of many readings.
func sampleTicks() (now time.Time, count uint64) {
	least := ^uint64(0)
	for range 100 {
		before, at, after := ticks(), time.Now(), ticks()
		if after-before < least {
			least, now, count = after-before, at, before+(after-before)/2
		}
	}
	return now, count
}
