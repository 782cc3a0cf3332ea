package e2b

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
)

// pageSize is the most that one reply lists.
const pageSize = 100

// place orders what is listed, as text. It is a page's token, so that paging
// skips and repeats nothing when entries come and go.
func place(t time.Time, id string) string { return fmt.Sprintf("%020d-%s", t.UnixNano(), id) }

// number reads a parameter of the query.
func (c call) number(name string, absent int64) (int64, error) {
	text := c.r.URL.Query().Get(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, service.Invalid.Errorf("%s must be a whole number, and is %.40q", name, text)
	}
	return n, nil
}

// replyPage answers with the part of all that the query asks for, newest first unless it says otherwise.
func replyPage[T, D any](c call, all []T, size int64, placeOf func(T) string, describe func(T) D) error {
	query := c.r.URL.Query()
	limit, err := c.number("limit", size)
	if err != nil {
		return err
	}
	direction, ok := map[string]int{"": -1, "desc": -1, "asc": 1}[query.Get("order")]
	if !ok || limit == 0 {
		return service.Invalid.Errorf("order must be asc or desc, and limit 1 or more")
	}
	slices.SortFunc(all, func(a, b T) int { return direction * cmp.Compare(placeOf(a), placeOf(b)) })
	if after := query.Get("nextToken"); after != "" {
		all = slices.DeleteFunc(all, func(each T) bool { return direction*cmp.Compare(placeOf(each), after) <= 0 })
	}
	if limit = min(limit, size); int64(len(all)) > limit {
		all = all[:limit]
		c.w.Header().Set("X-Next-Token", placeOf(all[limit-1]))
	}
	page := []D{}
	for _, each := range all {
		page = append(page, describe(each))
	}
	return reply(c.w, http.StatusOK, page)
}

// A filter chooses sandboxes.
type filter struct {
	metadata     map[string]string
	states       []string
	startedAfter time.Time
	template     string
}

func parseFilter(query url.Values) (f filter, err error) {
	f = filter{metadata: map[string]string{}, template: untagged(query.Get("template"))}
	f.states = strings.FieldsFunc(strings.Join(query["state"], ","), func(r rune) bool { return r == ',' })
	if slices.ContainsFunc(f.states, func(s string) bool { return s != string(service.Running) && s != string(service.Paused) }) {
		return f, service.Invalid.Errorf("state must be running or paused")
	}
	if text := query.Get("startedAfter"); text != "" {
		if f.startedAfter, err = time.Parse(time.RFC3339, text); err != nil {
			return f, service.Invalid.Errorf("startedAfter must be a time as in RFC 3339")
		}
	}
	// The SDKs escape each key and value, and then make a query string of them.
	pairs, err := url.ParseQuery(query.Get("metadata"))
	if err != nil {
		return f, service.Invalid.Errorf("metadata must be a query string, such as user=abc&app=prod")
	}
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	for key := range pairs {
		f.metadata[unescape(key)] = unescape(pairs.Get(key))
	}
	return f, nil
}

func (f filter) rejects(s service.Sandbox) bool {
	for key, wanted := range f.metadata {
		if value, ok := s.Metadata[key]; !ok || value != wanted {
			return true
		}
	}
	return len(f.states) > 0 && !slices.Contains(f.states, string(s.State)) || s.Started.Before(f.startedAfter) ||
		f.template != "" && f.template != s.Template && f.template != s.Snapshot && f.template != s.Built.TemplateID
}

func (c call) list() error {
	f, err := parseFilter(c.r.URL.Query())
	if err != nil {
		return err
	}
	size := int64(pageSize)
	if !strings.HasPrefix(c.r.URL.Path, "/v2/") { // older clients know neither pages nor pauses
		size, f.states = math.MaxInt32, []string{string(service.Running)}
	}
	all, err := c.tenant.List(c.r.Context())
	if err != nil {
		return err
	}
	return replyPage(c, slices.DeleteFunc(all, f.rejects), size, func(s service.Sandbox) string { return place(s.Started, s.ID) }, c.listed)
}

func (c call) snapshots() error {
	all, err := c.tenant.Snapshots(c.r.Context())
	if err != nil {
		return err
	}
	source, name := c.r.URL.Query().Get("sandboxID"), untagged(c.r.URL.Query().Get("name"))
	all = slices.DeleteFunc(all, func(s service.Snapshot) bool {
		return source != "" && source != s.Sandbox || name != "" && name != s.Name && name != s.ID
	})
	return replyPage(c, all, pageSize, func(s service.Snapshot) string { return place(s.Taken, s.ID) }, describeSnapshot)
}

type metric struct {
	Timestamp     time.Time `json:"timestamp"`
	TimestampUnix int64     `json:"timestampUnix"`
	CPUCount      int       `json:"cpuCount"`
	CPUUsedPct    float64   `json:"cpuUsedPct"`
	MemUsed       int64     `json:"memUsed"`
	MemTotal      int64     `json:"memTotal"`
	MemCache      int64     `json:"memCache"`
	DiskUsed      int64     `json:"diskUsed"`
	DiskTotal     int64     `json:"diskTotal"`
}

func (c call) metrics() error {
	start, startErr := c.number("start", 0)
	end, endErr := c.number("end", math.MaxInt64)
	if err := cmp.Or(startErr, endErr); err != nil {
		return err
	}
	samples, err := c.tenant.Metrics(c.r.Context(), c.id())
	if err != nil {
		return err
	}
	metrics := []metric{}
	for _, s := range samples {
		if at := s.Time.Unix(); start <= at && at <= end {
			metrics = append(metrics, metric{s.Time.UTC(), at, s.CPUs, s.CPU, s.MemoryUsed, s.MemoryTotal, s.MemoryCache, s.DiskUsed, s.DiskTotal})
		}
	}
	return reply(c.w, http.StatusOK, metrics)
}
