package vercel

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
)

// A sandbox's notes. Times are in milliseconds, as all of this API's are.
const (
	nameNote     = "vercel.name"
	runtimeNote  = "vercel.runtime"
	createdNote  = "vercel.created"
	extendedNote = "vercel.extended" // added to the timeout since the sandbox last started
)

const region = "local"

type sandboxView struct {
	Name       string            `json:"name"`
	Persistent bool              `json:"persistent"`
	Image      string            `json:"image,omitempty"`
	SessionID  string            `json:"currentSessionId"`
	ExpiresAt  int64             `json:"expiresAt,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
	commonView
}

type sessionView struct {
	ID          string `json:"id"`
	RequestedAt int64  `json:"requestedAt"`
	StartedAt   int64  `json:"startedAt"`
	Snapshot    string `json:"sourceSnapshotId,omitempty"`
	commonView
}

type commonView struct {
	Status    string     `json:"status"`
	Region    string     `json:"region"`
	Runtime   string     `json:"runtime,omitempty"`
	CPUs      int        `json:"vcpus"`
	Memory    int64      `json:"memory"`
	Cwd       string     `json:"cwd"`
	Timeout   int64      `json:"timeout"`
	CreatedAt int64      `json:"createdAt"`
	UpdatedAt int64      `json:"updatedAt"`
	Policy    policyView `json:"networkPolicy"`
}

type route struct {
	URL       string `json:"url"`
	Subdomain string `json:"subdomain"`
	Port      uint16 `json:"port"`
}

// A view answers each call about one sandbox. The SDK takes the parts that it expects.
type view struct {
	Sandbox  sandboxView   `json:"sandbox"`
	Session  sessionView   `json:"session"`
	Routes   []route       `json:"routes"`
	Resumed  bool          `json:"resumed"`
	Snapshot *snapshotView `json:"snapshot,omitempty"`
}

func number(s service.Sandbox, note string) int64 {
	n, _ := strconv.ParseInt(s.Notes[note], 10, 64)
	return n
}

func (c *call) view(s service.Sandbox) view {
	common := commonView{
		Status: "stopped", Region: region, Runtime: s.Notes[runtimeNote], CPUs: s.CPUs, Memory: s.Memory >> 20, Cwd: inside.WorkDir,
		Timeout: s.Timeout.Milliseconds(), CreatedAt: cmp.Or(number(s, createdNote), s.Started.UnixMilli()),
		UpdatedAt: s.Started.UnixMilli(), Policy: viewOfPolicy(s.Network),
	}
	v := view{Routes: []route{}}
	if s.State == service.Running {
		common.Status, v.Sandbox.ExpiresAt = "running", s.Deadline.UnixMilli()
	}
	v.Sandbox = sandboxView{nameOf(s), s.Expiry != service.Kill, s.Template, s.ID, v.Sandbox.ExpiresAt, s.Metadata, common}
	common.Timeout += number(s, extendedNote)
	started := s.Deadline.UnixMilli() - common.Timeout // the SDK adds the two to find the deadline
	v.Session = sessionView{s.ID, started, started, s.Snapshot, common}

	scheme := "http"
	if c.r.TLS != nil || c.r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https"
	}
	for _, port := range inside.Ports(s) {
		label := fmt.Sprintf("%d-%s", port, s.ID)
		v.Routes = append(v.Routes, route{scheme + "://" + label + "." + c.domain(c.r), label, port})
	}
	return v
}

func milliseconds(what string, n float64) (time.Duration, error) {
	if n < 0 || n > float64(10*365*24*time.Hour/time.Millisecond) {
		return 0, service.Invalid.Errorf("%v milliseconds cannot be the %s", n, what)
	}
	return time.Duration(n) * time.Millisecond, nil
}

type pagination struct {
	Count int     `json:"count"`
	Next  *string `json:"next"`
}

// A page answers each list.
type page struct {
	Sandboxes  []sandboxView  `json:"sandboxes,omitzero"`
	Sessions   []sessionView  `json:"sessions,omitzero"`
	Snapshots  []snapshotView `json:"snapshots,omitzero"`
	Pagination pagination     `json:"pagination"`
}

func timeKey(at int64, id string) string { return fmt.Sprintf("%020d-%s", at, id) }

// paginate sorts by key. The cursor is the last key of a page, so that a client can remove what it has been shown.
func paginate[T any](c *call, all []T, key func(T) string) ([]T, pagination, error) {
	query := c.r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	if err != nil || limit < 1 {
		return nil, pagination{}, service.Invalid.Errorf("the limit must be a number, and at least 1")
	}
	order := -1
	if query.Get("sortOrder") == "asc" {
		order = 1
	}
	slices.SortFunc(all, func(a, b T) int { return order * cmp.Compare(key(a), key(b)) })
	if cursor := query.Get("cursor"); cursor != "" {
		all = slices.DeleteFunc(all, func(item T) bool { return order*cmp.Compare(key(item), cursor) <= 0 })
	}
	if len(all) > limit {
		return all[:limit], pagination{limit, new(key(all[limit-1]))}, nil
	}
	return append([]T{}, all...), pagination{Count: len(all)}, nil
}
