// Package pod is the process in a sandbox's pod, and the servers' client of it.
// The process runs one sandbox with the ordinary local backend, and ends when
// that does, or when no server has a use for it.
//
// It distrusts the cluster's network: each end knows the other's key. Servers
// distrust a pod, whose guest may have broken out, and a pod distrusts an archive,
// which another pod wrote.
package pod

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

const (
	// Port is where a pod listens.
	Port = 7420
	// version changes when a pod can no longer serve newer servers. Pods outlive upgrades.
	version = 1
	// maxReply has room for the samples.
	maxReply = 1 << 20
)

// A request opens each connection, and a reply answers it. With no field but the version, it asks for the state.
type request struct {
	Version int             `json:"version"`
	Start   *Start          `json:"start,omitempty"`
	Update  *service.Change `json:"update,omitempty"`
	Pause   *pause          `json:"pause,omitempty"`
	Resume  *resume         `json:"resume,omitempty"`
	// Export is answered with an archive, and then the reply.
	Export  bool     `json:"export,omitempty"`
	Metrics bool     `json:"metrics,omitempty"`
	History *history `json:"history,omitempty"`
	// Open makes the connection the guest's stream, after the reply.
	Open *wire.Request `json:"open,omitempty"`
}

// Start gives a pod its sandbox. The server acknowledges the reply with one of
// its own, and the pod ends if that does not come.
type Start struct {
	// Sandbox runs for its Timeout from when it has started.
	Sandbox  service.Sandbox   `json:"sandbox"`
	Settings settings.Settings `json:"settings"`
	// Archive says that one follows, to start from. Afresh leaves out the memory in it.
	Archive bool `json:"archive,omitempty"`
	Afresh  bool `json:"afresh,omitempty"`
}

type pause struct {
	Memory bool `json:"memory"`
	Kill   bool `json:"kill,omitempty"`
}

type resume struct {
	Deadline time.Time `json:"deadline"`
	Memory   bool      `json:"memory"`
}

// A Status is what a pod decides of its sandbox. The rest is in the servers' record.
type Status struct {
	State    service.State `json:"state"`
	Deadline time.Time     `json:"deadline"`
}

type reply struct {
	Status  Status           `json:"status,omitzero"`
	Samples []service.Sample `json:"samples,omitempty"`
	History historyReply     `json:"history,omitzero"`
	// One of these is set for a failure: the client's, the guest's or the pod's.
	Error   *service.Error `json:"error,omitempty"`
	Refusal *wire.Reply    `json:"refusal,omitempty"`
	Failure string         `json:"failure,omitempty"`
}

func replyOf(s service.Sandbox, err error) reply {
	if err == nil {
		return reply{Status: Status{s.State, s.Deadline}}
	}
	if e, ok := errors.AsType[*service.Error](err); ok {
		return reply{Error: e}
	}
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		return reply{Refusal: &refusal.Reply}
	}
	return reply{Failure: err.Error()}
}

func (r reply) err() error {
	switch {
	case r.Error != nil && r.Error.Kind >= service.Invalid && r.Error.Kind <= service.Unsupported:
		return r.Error
	case r.Refusal != nil:
		return &wire.Refusal{Reply: *r.Refusal}
	case r.Error != nil || r.Failure != "":
		return fmt.Errorf("the pod failed: %.2000q", r.Failure)
	}
	return nil
}

// frames writes an archive as frames. An empty one ends it, so one that was cut short is never taken for whole.
type frames struct{ w io.Writer }

func (f frames) Write(data []byte) (int, error) { return wire.Output{Stream: f.w}.Write(data) }

func (f frames) Close() error { return wire.WriteFrame(f.w, wire.Stdout, nil) }

// unframe copies what frames wrote.
func unframe(to io.Writer, from io.Reader) error {
	for {
		_, data, err := wire.ReadFrame(from, wire.MaxFrame)
		if err == nil && len(data) == 0 {
			return nil
		}
		if err == nil {
			_, err = to.Write(data)
		}
		if err != nil {
			return fmt.Errorf("the archive was cut short: %w", err)
		}
	}
}
