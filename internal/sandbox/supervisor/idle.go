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
func (s *supervisor) saveWhenIdle() {
	if s.spec.Idle == 0 || !s.spec.Keep {
		return
	}
	period := min(max(s.spec.Idle/4, time.Second), time.Minute)
	var last wire.Usage
	for since := time.Now(); ; {
		before := s.visits.Load()
		select {
		case <-s.life.Done():
			return
		case <-time.After(period):
		}
		now, err := s.usage()
		s.mu.Lock()
		visited := !s.record.Detached || s.visitors.Load() > 0 || s.visits.Load() != before
		s.mu.Unlock()
		if err != nil || visited || now.Packets != last.Packets || (now.Busy-last.Busy).Seconds() > idleShare*period.Seconds() {
			since = time.Now()
		}
		if last = now; time.Since(since) >= s.spec.Idle {
			_ = s.save(Stop{Reason: fmt.Sprintf("the sandbox was saved after %s idle", s.spec.Idle)}) // or it is tried again
			since = time.Now()
		}
	}
}

func (s *supervisor) usage() (wire.Usage, error) {
	ctx, cancel := context.WithTimeout(s.life, setupPatience)
	defer cancel()
	stream, err := s.machine.Guest.Open(ctx, wire.Request{Usage: &wire.Usage{}})
	if err != nil {
		return wire.Usage{}, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	return wire.Receive[wire.Usage](stream, wire.MaxReply)
}

// save ends the sandbox with its processes kept, or leaves it running.
func (k *keeper) save(stop Stop) error {
	return k.do(func(s *supervisor) (*Stop, error) {
		if err := s.hibernate(); err != nil {
			return nil, err
		}
		stop.Kill = true
		return &stop, nil
	})
}
