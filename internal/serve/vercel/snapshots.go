package vercel

import (
	"github.com/jetable/jetable/internal/serve/service"
)

type snapshotView struct {
	ID        string `json:"id"`
	Session   string `json:"sourceSessionId"`
	Region    string `json:"region"`
	Status    string `json:"status"`
	Size      int64  `json:"sizeBytes"` // not measured
	CreatedAt int64  `json:"createdAt"`
	UpdatedAt int64  `json:"updatedAt"`
}

func viewOfSnapshot(s service.Snapshot, status string) snapshotView {
	return snapshotView{ID: s.ID, Session: s.Sandbox, Region: region, Status: status, CreatedAt: s.Taken.UnixMilli(), UpdatedAt: s.Taken.UnixMilli()}
}

// takeSnapshot also stops the sandbox, as Vercel does.
func takeSnapshot(c *call, r struct{ Expiration float64 }) error {
	if r.Expiration != 0 {
		return unsupported("snapshots that expire")
	}
	s, _, err := c.running()
	if err != nil {
		return err
	}
	taken, err := c.tenant.Snapshot(c.ctx, s.ID, "")
	if err != nil {
		return err
	}
	v, err := c.halt(s)
	if err != nil { // the client would never learn of it
		_ = c.tenant.RemoveSnapshot(c.ctx, taken.ID)
	}
	v.Snapshot = new(viewOfSnapshot(taken, "created"))
	return answer(c, v, err)
}

func listSnapshots(c *call) error {
	var source service.Sandbox
	all, err := c.tenant.Snapshots(c.ctx)
	if name := c.r.URL.Query().Get("name"); err == nil && name != "" {
		source, err = c.named(name)
	}
	if err != nil {
		return err
	}
	var views []snapshotView
	for _, s := range all {
		if source.ID == "" || s.Sandbox == source.ID {
			views = append(views, viewOfSnapshot(s, "created"))
		}
	}
	var p page
	p.Snapshots, p.Pagination, err = paginate(c, views, func(v snapshotView) string { return timeKey(v.CreatedAt, v.ID) })
	return answer(c, p, err)
}

func getSnapshot(c *call) error {
	s, err := c.tenant.FindSnapshot(c.ctx, c.r.PathValue("id"))
	return answer(c, map[string]snapshotView{"snapshot": viewOfSnapshot(s, "created")}, err)
}

func removeSnapshot(c *call) error {
	s, err := c.tenant.FindSnapshot(c.ctx, c.r.PathValue("id"))
	if err != nil {
		return err
	}
	return answer(c, map[string]snapshotView{"snapshot": viewOfSnapshot(s, "deleted")}, c.tenant.RemoveSnapshot(c.ctx, s.ID))
}
