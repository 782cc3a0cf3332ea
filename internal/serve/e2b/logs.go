package e2b

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
)

func (c call) logQuery() (q service.LogQuery, err error) {
	query := c.r.URL.Query()
	start, startErr := c.number("start", 0)
	from, fromErr := c.number("cursor", start)
	limit, limitErr := c.number("limit", service.MaxLogs)
	q = service.LogQuery{Level: query.Get("level"), Search: query.Get("search"), Limit: int(min(limit, service.MaxLogs))}
	if from > 0 {
		q.From = time.UnixMilli(min(from, 1<<47))
	}
	direction := cmp.Or(query.Get("direction"), "forward")
	if q.Backward = direction == "backward"; !q.Backward && direction != "forward" || q.Level != "" && !slices.Contains(service.Levels, q.Level) {
		return q, service.Invalid.Errorf("direction must be forward or backward, and level one of %s", strings.Join(service.Levels, ", "))
	}
	return q, cmp.Or(startErr, fromErr, limitErr)
}

func (c call) logs() error {
	q, err := c.logQuery()
	if err != nil {
		return err
	}
	logs, err := c.tenant.Logs(c.r.Context(), c.id(), q)
	if err != nil {
		return err
	}
	if strings.HasPrefix(c.r.URL.Path, "/v2/") {
		return reply(c.w, http.StatusOK, map[string][]service.Log{"logs": logs})
	}
	type line struct {
		Timestamp time.Time `json:"timestamp"`
		Line      string    `json:"line"`
	}
	older := struct {
		Lines   []line        `json:"logs"`
		Entries []service.Log `json:"logEntries"`
	}{[]line{}, logs}
	for _, l := range logs {
		older.Lines = append(older.Lines, line{l.Time, l.Message})
	}
	return reply(c.w, http.StatusOK, older)
}

// receipt is jetable's own.
func (c call) receipt() error {
	report, err := c.tenant.Receipt(c.r.Context(), c.id())
	if err != nil {
		return err
	}
	return reply(c.w, http.StatusOK, report)
}
