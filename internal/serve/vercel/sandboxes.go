package vercel

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
)

const defaultTimeout = 5 * time.Minute

// settings are the body of a create, and of an update.
type settings struct {
	Name, Image, Runtime string
	Source               *struct{ Type, SnapshotID string }
	Ports                []uint16
	Timeout              float64
	Resources            struct{ VCPUs int }
	Persistent           *bool
	NetworkPolicy        *policy
	Env, Tags            map[string]string

	Mounts                       map[string]json.RawMessage
	NetworkID, CurrentSnapshotID string
	SnapshotExpiration           float64
	KeepLastSnapshots            *struct{}
}

func (s settings) check() error {
	switch {
	case s.Source != nil && s.Source.Type != "snapshot":
		return service.Unsupported.Errorf("jetable takes only a snapshot as a source; create the sandbox, then run git or tar in it")
	case len(s.Mounts) > 0:
		return unsupported("drives")
	case s.NetworkID != "":
		return unsupported("private networks")
	case s.SnapshotExpiration != 0 || s.KeepLastSnapshots != nil:
		return unsupported("snapshots that expire")
	case s.Resources.VCPUs < 0:
		return service.Invalid.Errorf("a sandbox cannot have %d processors", s.Resources.VCPUs)
	case len(s.Ports) > 64 || slices.Contains(s.Ports, 0):
		return service.Invalid.Errorf("a sandbox exposes at most 64 ports, each between 1 and 65535")
	}
	return nil
}

func checkName(name string) error {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	reserved := slices.Contains([]string{"sessions", "snapshots", "drives", ".", ".."}, name)
	if len(name) > 128 || strings.Trim(strings.ToLower(name), letters) != "" || reserved || service.IsID(name) {
		return service.Invalid.Errorf("%.64q cannot name a sandbox: use up to 128 letters, digits, dots, dashes and underscores, and no word of the API", name)
	}
	return nil
}

func portsNote(ports []uint16) string {
	note, _ := json.Marshal(append([]uint16{}, ports...))
	return string(note)
}

func create(c *call, r settings) error {
	timeout, err := milliseconds("timeout", r.Timeout)
	network, invalid := r.NetworkPolicy.network()
	if err := cmp.Or(err, invalid, r.check(), checkName(r.Name)); err != nil {
		return err
	}
	s := service.Sandbox{
		Template: r.Image, CPUs: r.Resources.VCPUs, Metadata: r.Tags, Env: r.Env, Network: network,
		Timeout: cmp.Or(timeout, min(defaultTimeout, c.Limits.Timeout)), Expiry: service.Shutdown,
		Notes: map[string]string{
			nameNote: r.Name, runtimeNote: r.Runtime, inside.PortsNote: portsNote(r.Ports), createdNote: strconv.FormatInt(time.Now().UnixMilli(), 10),
		},
	}
	if r.Persistent != nil && !*r.Persistent {
		s.Expiry = service.Kill
	}
	if r.Source != nil {
		from, err := c.tenant.FindSnapshot(c.ctx, r.Source.SnapshotID)
		if err != nil {
			return err
		}
		s.Template = from.ID
	}
	if r.Name != "" {
		claim := [2]string{c.tenant.Name, r.Name}
		_, taken := c.naming.LoadOrStore(claim, true)
		if !taken {
			defer c.naming.Delete(claim)
		}
		if _, err := c.named(r.Name); taken || err == nil {
			return service.Conflict.Errorf("a sandbox named %s exists; get it, or delete it first", r.Name)
		} else if service.KindOf(err) != service.NotFound {
			return err
		}
	}
	s, err = c.tenant.Create(c.ctx, s)
	return answer(c, c.view(s), err)
}

func (c *call) named(name string) (service.Sandbox, error) {
	all, err := c.tenant.List(c.ctx)
	if i := slices.IndexFunc(all, func(s service.Sandbox) bool { return nameOf(s) == name }); i >= 0 {
		return all[i], nil
	}
	return service.Sandbox{}, cmp.Or(err, service.NoSandbox(name))
}

func get(c *call) error {
	s, err := c.named(c.r.PathValue("name"))
	resumed := false
	if err == nil && s.State == service.Paused && c.r.URL.Query().Get("resume") == "true" {
		if s, resumed, err = c.tenant.Connect(c.ctx, s.ID, s.Timeout, s.Expiry != service.Shutdown); resumed {
			s, err = c.tenant.Update(c.ctx, s.ID, service.Change{Notes: map[string]string{extendedNote: ""}})
		}
	}
	v := c.view(s)
	v.Resumed = resumed
	return answer(c, v, err)
}

func list(c *call) error {
	all, err := c.tenant.List(c.ctx)
	if err != nil {
		return err
	}
	query := c.r.URL.Query()
	tag, value, tagged := strings.Cut(query.Get("tags"), ":")
	var views []sandboxView
	for _, s := range all {
		if strings.HasPrefix(nameOf(s), query.Get("namePrefix")) && (!tagged || s.Metadata[tag] == value) {
			views = append(views, c.view(s).Sandbox)
		}
	}
	var p page
	p.Sandboxes, p.Pagination, err = paginate(c, views, func(v sandboxView) string {
		if query.Get("sortBy") == "name" {
			return v.Name
		}
		return timeKey(v.CreatedAt, v.SessionID)
	})
	return answer(c, p, err)
}

func update(c *call, r settings) error {
	s, err := c.named(c.r.PathValue("name"))
	network, invalid := r.NetworkPolicy.network()
	if err := cmp.Or(err, invalid, r.check()); err != nil {
		return err
	}
	if r.Persistent != nil || r.Resources.VCPUs != 0 || r.Tags != nil || r.CurrentSnapshotID != "" {
		return unsupported("an update of anything but ports, networkPolicy and timeout")
	}
	var change service.Change
	if r.Ports != nil {
		change.Notes = map[string]string{inside.PortsNote: portsNote(r.Ports)}
	}
	if r.NetworkPolicy != nil {
		change.Network = &network
	}
	// The SDK has extended the session to a new timeout by now. The next start has the first one again.
	s, err = c.tenant.Update(c.ctx, s.ID, change)
	return answer(c, c.view(s), err)
}

func remove(c *call) error {
	s, err := c.named(c.r.PathValue("name"))
	if err != nil {
		return err
	}
	if c.r.URL.Query().Get("deleteOrphanSnapshots") == "true" {
		return unsupported("deleteOrphanSnapshots")
	}
	s.State = service.Paused
	return answer(c, c.view(s), c.tenant.Kill(c.ctx, s.ID))
}
