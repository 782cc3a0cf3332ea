package vercel

import (
	"cmp"
	"strconv"

	"github.com/jetable/jetable/internal/serve/service"
)

func getSession(c *call) error {
	s, err := c.tenant.Get(c.ctx, c.r.PathValue("id"))
	return answer(c, c.view(s), err)
}

func listSessions(c *call) error {
	s, err := c.named(c.r.URL.Query().Get("name"))
	return answer(c, page{Sessions: []sessionView{c.view(s).Session}, Pagination: pagination{Count: 1}}, err)
}

// halt keeps the disk of a sandbox that is persistent, and removes any other.
func (c *call) halt(s service.Sandbox) (view, error) {
	var err error
	if s.Expiry == service.Kill {
		err = c.tenant.Kill(c.ctx, s.ID)
	} else {
		err = c.tenant.Pause(c.ctx, s.ID, s.Expiry == service.Pause)
	}
	if kind := service.KindOf(err); kind == service.NotFound || kind == service.Conflict {
		err = nil
	}
	s.State = service.Paused
	return c.view(s), err
}

// stop can be repeated, as `await using` does, though the first may have left nothing.
func stop(c *call) error {
	id := c.r.PathValue("id")
	s, err := c.tenant.Get(c.ctx, id)
	if service.KindOf(err) == service.NotFound && service.IsID(id) {
		return answer(c, map[string]sessionView{"session": c.view(service.Sandbox{ID: id}).Session}, nil)
	}
	if err != nil {
		return err
	}
	v, err := c.halt(s)
	return answer(c, v, err)
}

func extend(c *call, r struct{ Duration float64 }) error {
	more, invalid := milliseconds("duration", r.Duration)
	s, _, err := c.running()
	if err := cmp.Or(invalid, err); err != nil {
		return err
	}
	total := strconv.FormatInt(number(s, extendedNote)+more.Milliseconds(), 10)
	s, err = c.tenant.Update(c.ctx, s.ID, service.Change{Deadline: s.Deadline.Add(more), Notes: map[string]string{extendedNote: total}})
	return answer(c, c.view(s), err)
}

func setPolicy(c *call, r policy) error {
	network, invalid := r.network()
	s, _, err := c.running()
	if err := cmp.Or(invalid, err); err != nil {
		return err
	}
	s, err = c.tenant.Update(c.ctx, s.ID, service.Change{Network: &network})
	return answer(c, c.view(s), err)
}
