package supervisor

import (
	"errors"
	"time"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/wall"
)

// A Lease is the terms on which a server's client has a sandbox. They hold
// while the server is away. A lease has secrets, and is not stored here.
type Lease struct {
	// Until, unless it is zero, is when the sandbox stops as Then says.
	Until   time.Time         `json:"until,omitzero"`
	Then    Stop              `json:"then"`
	Network gateway.Narrowing `json:"network,omitzero"`
	// Receipts, in the lease that a sandbox starts with, is a folder for its receipt alone.
	Receipts string `json:"receipts,omitempty"`
	// Still is no lease yet: it freezes the guest until the next, and changes nothing else.
	Still bool `json:"still,omitempty"`
}

func (s Spec) narrowing() *gateway.Narrowing {
	if s.Lease == nil {
		return nil
	}
	return &s.Lease.Network
}

// lend replaces the lease, and lets the sandbox outlive its starter. It writes nothing, since a client is waiting.
func (s *supervisor) lend(l Lease) error {
	return s.do(func(in *instance) (*Stop, error) {
		if s.given.Lease == nil {
			return nil, errors.New("this sandbox is not a server's")
		}
		if l.Still {
			return nil, in.holdStill()
		}
		if err := in.gateway.Narrow(l.Network); err != nil {
			return nil, err
		}
		if thaw := in.still; thaw != nil {
			in.still = nil
			if err := thaw(); err != nil {
				return nil, err
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.given.Lease, s.record.Detached, s.state.Stay = &l, true, true
		return nil, nil
	})
}

func (in *instance) holdStill() error {
	w, err := in.saver()
	if err == nil && in.still == nil {
		in.still, err = in.freeze(w)
	}
	return err
}

// lapse fires when the lease ends.
func (s *supervisor) lapse() <-chan time.Time {
	if l := s.given.Lease; l != nil && !l.Until.IsZero() {
		return time.After(time.Until(l.Until))
	}
	return nil
}

// lapsed does what the lease says. A sandbox that cannot be saved shuts down, and so still keeps its disk.
func (s *supervisor) lapsed() Stop {
	stop := s.given.Lease.Then
	if stop.Code, stop.Reason = StatusTimeout, "its time was up"; stop.Save {
		if err := s.current.hibernate(); err != nil {
			stop.Reason = err.Error()
		} else {
			stop.Kill = true
		}
	}
	return stop
}

// ForgetMemory has a saved sandbox boot from its disk when it next starts.
func ForgetMemory(d dirs.Dirs, name string) error {
	f, err := reopen(d, name)
	if err != nil {
		return err
	}
	defer f.release()
	if persister, saved := wall.SavedBy(f.file(machineDir)); saved {
		return persister.ForgetMemory(f.file(machineDir))
	}
	return nil
}
