package e2b

import (
	"net/http"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
)

func (c call) create() error {
	body, err := read[newSandbox](c)
	if err != nil {
		return err
	}
	s, err := body.sandbox()
	if s.Request.Key = c.r.Header.Get("Idempotency-Key"); len(s.Request.Key) > 255 {
		return service.Invalid.Errorf("an idempotency key has at most 255 characters")
	}
	if err == nil {
		s, err = c.tenant.Create(c.r.Context(), s)
	}
	if err != nil {
		return err
	}
	return reply(c.w, http.StatusCreated, c.connected(s))
}

func (c call) get() error {
	s, err := c.tenant.Get(c.r.Context(), c.id())
	if err != nil {
		return err
	}
	return reply(c.w, http.StatusOK, c.detailed(s))
}

func (c call) kill() error { return c.done(c.tenant.Kill(c.r.Context(), c.id())) }

func (c call) update(change service.Change) error {
	_, err := c.tenant.Update(c.r.Context(), c.id(), change)
	return c.done(err)
}

// options are those of the calls that take only a few.
type options struct {
	Timeout  seconds `json:"timeout"`
	Duration seconds `json:"duration"`
	Memory   *bool   `json:"memory"`
	Count    *int    `json:"count"`
	Name     string  `json:"name"`
}

func (c call) timeout() error {
	o, err := read[options](c)
	if err != nil {
		return err
	}
	if o.Timeout == nil || *o.Timeout < 0 {
		return service.Invalid.Errorf("the request needs a timeout, of 0 seconds or more")
	}
	return c.update(service.Change{Deadline: time.Now().Add(duration(o.Timeout))})
}

// refresh is how the oldest clients keep a sandbox alive.
func (c call) refresh() error {
	o, err := read[options](c)
	if err != nil {
		return err
	}
	return c.update(service.Change{Deadline: time.Now().Add(duration(o.Duration)), OnlyLater: true})
}

func (c call) network() error {
	body, err := read[struct {
		network
		AllowInternet *bool `json:"allow_internet_access"`
	}](c)
	if err != nil {
		return err
	}
	n, err := body.narrowing(body.AllowInternet)
	if err != nil {
		return err
	}
	return c.update(service.Change{Network: &n})
}

func (c call) pause() error {
	o, err := read[options](c)
	if err != nil {
		return err
	}
	return c.done(c.tenant.Pause(c.r.Context(), c.id(), !isFalse(o.Memory)))
}

func (c call) connect() error {
	o, err := read[options](c)
	if err != nil {
		return err
	}
	s, resumed, err := c.tenant.Connect(c.r.Context(), c.id(), duration(o.Timeout), !isFalse(o.Memory))
	if err != nil {
		return err
	}
	if resumed {
		return reply(c.w, http.StatusCreated, c.connected(s))
	}
	return reply(c.w, http.StatusOK, c.connected(s))
}

// resume is the older connect, which refuses a sandbox that runs.
func (c call) resume() error {
	if s, err := c.tenant.Get(c.r.Context(), c.id()); err == nil && s.State == service.Running {
		return service.Conflict.Errorf("sandbox %s is running", s.ID)
	}
	return c.connect()
}

const maxForks = 20

func (c call) fork() error {
	o, err := read[options](c)
	if err != nil {
		return err
	}
	count := 1
	if o.Count != nil {
		count = *o.Count
	}
	if count < 1 || count > maxForks {
		return service.Invalid.Errorf("count must be from 1 to %d", maxForks)
	}
	type outcome struct {
		Sandbox *description   `json:"sandbox,omitempty"`
		Error   *service.Error `json:"error,omitempty"`
	}
	forks, err := c.tenant.Fork(c.r.Context(), c.id(), duration(o.Timeout), count)
	if len(forks) == 0 {
		return err
	}
	var outcomes []outcome
	for _, s := range forks {
		outcomes = append(outcomes, outcome{Sandbox: new(c.connected(s))})
	}
	if err != nil {
		for failure := c.Service.Public(c.r.Context(), err); len(outcomes) < count; {
			outcomes = append(outcomes, outcome{Error: failure})
		}
	}
	return reply(c.w, http.StatusCreated, outcomes)
}

type snapshotInfo struct {
	SnapshotID string   `json:"snapshotID"`
	Names      []string `json:"names"`
}

func describeSnapshot(s service.Snapshot) snapshotInfo {
	info := snapshotInfo{s.ID + tag, []string{}}
	if s.Name != "" {
		info.Names = append(info.Names, s.Name+tag)
	}
	return info
}

func (c call) snapshot() error {
	o, err := read[options](c)
	if err != nil {
		return err
	}
	take := c.tenant.Snapshot
	if isFalse(o.Memory) {
		take = c.tenant.SnapshotDisk
	}
	s, err := take(c.r.Context(), c.id(), untagged(o.Name))
	if err != nil {
		return err
	}
	return reply(c.w, http.StatusCreated, describeSnapshot(s))
}
