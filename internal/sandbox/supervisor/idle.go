package supervisor

import (
	"context"
	"fmt"
	"time"

	"github.com/jetable/jetable/internal/wire"
)

// A guest is idle while it uses less than this share of one processor, and its network is silent.
const idleShare = 0.05

// saveWhenIdle saves a detached sandbox that nobody has used for its idle time.
// The guest's account of itself is believed: by lying it can only be saved, or stay up.
func (in *instance) saveWhenIdle() {
	if in.spec.Idle == 0 || !in.spec.Keep {
		return
	}
	period := min(max(in.spec.Idle/4, time.Second), time.Minute)
	var last wire.Usage
	for since := time.Now(); ; {
		before := in.visits.Load()
		select {
		case <-in.life.Done():
			return
		case <-time.After(period):
		}
		now, err := in.usage()
		in.mu.Lock()
		visited := !in.record.Detached || in.visitors.Load() > 0 || in.visits.Load() != before
		in.mu.Unlock()
		if err != nil || visited || now.Packets != last.Packets || (now.Busy-last.Busy).Seconds() > idleShare*period.Seconds() {
			since = time.Now()
		}
		if last = now; time.Since(since) >= in.spec.Idle {
			_ = in.save(Stop{Reason: fmt.Sprintf("the sandbox was saved after %s idle", in.spec.Idle)}) // or it is tried again
			since = time.Now()
		}
	}
}

func (in *instance) usage() (wire.Usage, error) {
	ctx, cancel := in.patiently(in.life)
	defer cancel()
	stream, err := in.machine.Guest.Open(ctx, wire.Request{Usage: &wire.Usage{}})
	if err != nil {
		return wire.Usage{}, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	return wire.Receive[wire.Usage](stream, wire.MaxReply)
}

// save ends the sandbox with its processes kept, or leaves it running.
func (s *supervisor) save(stop Stop) error {
	return s.do(func(in *instance) (*Stop, error) {
		if err := in.hibernate(); err != nil {
			return nil, err
		}
		stop.Kill = true
		return &stop, nil
	})
}
