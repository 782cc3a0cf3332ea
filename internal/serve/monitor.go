package serve

import (
	"bufio"
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/jetable/jetable/internal/serve/service"
)

// A monitor logs and counts requests, and answers /health and /metrics.
type monitor struct {
	service *service.Service
	conns   *conns
	// strangers is how many requests that are no tenant's are logged, and answered at once.
	strangers *rate.Limiter

	mu       sync.Mutex
	requests map[requestKind]tally
	underWay int
}

const strangersRate = 100

// A requestKind has few values, whatever clients send.
type requestKind struct {
	protocol, route string
	status          int
}

type tally struct {
	count int64
	time  time.Duration
}

func (m *monitor) observe(p protocol, w http.ResponseWriter, r *http.Request) {
	start, recorder := time.Now(), &statusWriter{ResponseWriter: w}
	var tenant string
	var carried func()
	visit := &service.Visit{Admitted: func(name string) { tenant, carried = name, m.conns.carry(r.Context(), name) }}
	r = r.WithContext(visit.In(r.Context()))
	m.mu.Lock()
	m.underWay++
	m.mu.Unlock()
	defer func() {
		kind, took := requestKind{p.name, r.Pattern, cmp.Or(recorder.status, http.StatusOK)}, time.Since(start)
		m.mu.Lock()
		before := m.requests[kind]
		m.requests[kind] = tally{before.count + 1, before.time + took}
		m.underWay--
		m.mu.Unlock()
		level := slog.LevelInfo
		switch visit.End(); {
		case tenant != "":
			carried()
		case visit.TurnedAway(): // a flood must not fill the log
			level = slog.LevelDebug
		case !m.strangers.Allow():
			level = slog.LevelDebug
			time.Sleep(service.Slowing)
		case p.handler == m && kind.status == http.StatusOK:
			level = slog.LevelDebug
		}
		// The query is left out, since it may hold a signature.
		m.service.Log.Log(r.Context(), level, "request", "tenant", tenant, "protocol", p.name, "method", fmt.Sprintf("%.16s", r.Method),
			"path", fmt.Sprintf("%.200s", r.URL.Path), "status", kind.status, "seconds", took.Seconds(), "client", r.RemoteAddr)
	}()
	p.handler.ServeHTTP(recorder, r)
}

func (*monitor) claims(r *http.Request) bool {
	return r.URL.Path == "/health" || r.URL.Path == "/metrics"
}

func (m *monitor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Pattern = r.URL.Path; r.Pattern == "/metrics" {
		m.serveMetrics(w, r)
	} else if err := m.service.Backend.Health(r.Context()); err != nil {
		m.service.Log.Error("unhealthy", "error", err)
		http.Error(w, "no sandbox can start now; the server's log says why", http.StatusServiceUnavailable)
	} else {
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// serveMetrics writes Prometheus's text format.
func (m *monitor) serveMetrics(w http.ResponseWriter, r *http.Request) {
	key := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if tenant, _ := m.service.Tenant(key); tenant.Name != Operator {
		http.Error(w, "the metrics need the operator's key, as a bearer token", http.StatusUnauthorized)
		return
	}
	sandboxes, err := m.service.Backend.List(r.Context())
	snapshots, snapshotsErr := m.service.Backend.Snapshots(r.Context())
	uses, usesErr := m.service.Uses(r.Context(), sandboxes, snapshots)
	if err := cmp.Or(err, snapshotsErr, usesErr); err != nil {
		http.Error(w, m.service.Public(r.Context(), err).Message, http.StatusInternalServerError)
		return
	}
	live, stored, requests := map[string]float64{}, map[string]float64{}, map[string]float64{}
	state := func(tenant string, state service.State) string {
		return fmt.Sprintf("{tenant=%q,state=%q}", tenant, state)
	}
	memory, disk := map[string]float64{}, map[string]float64{}
	for tenant, use := range uses {
		live[state(tenant, service.Running)], live[state(tenant, service.Paused)] = 0, 0
		label := fmt.Sprintf("{tenant=%q}", tenant)
		memory[label], disk[label] = float64(use.Memory), float64(use.Disk)
	}
	for _, s := range sandboxes {
		live[state(s.Owner, s.State)]++
	}
	for _, s := range snapshots {
		stored[fmt.Sprintf("{tenant=%q}", s.Owner)]++
	}
	m.mu.Lock()
	for kind, t := range m.requests {
		labels := fmt.Sprintf(`{protocol=%q,route=%q,status="%d"}`, kind.protocol, kind.route, kind.status)
		requests["_count"+labels], requests["_sum"+labels] = float64(t.count), t.time.Seconds()
	}
	underWay := m.underWay
	m.mu.Unlock()

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	write := func(name, kind, help string, values map[string]float64) {
		_, _ = fmt.Fprintf(w, "# HELP jetable_%s %s\n# TYPE jetable_%[1]s %[3]s\n", name, help, kind)
		for _, rest := range slices.Sorted(maps.Keys(values)) {
			_, _ = fmt.Fprintf(w, "jetable_%s%s %g\n", name, rest, values[rest])
		}
	}
	write("sandboxes", "gauge", "Clients' sandboxes.", live)
	write("sandboxes_limit", "gauge", "The most that may run.", map[string]float64{"": float64(m.service.Limits.Total)})
	write("snapshots", "gauge", "Clients' snapshots.", stored)
	write("memory_bytes", "gauge", "The memory that counts against each tenant's limit.", memory)
	write("disk_bytes", "gauge", "The disk that does.", disk)
	if pool, ok := m.service.Backend.(interface{ Spares() int }); ok {
		write("pool_sandboxes", "gauge", "Sandboxes that wait for a client.", map[string]float64{"": float64(pool.Spares())})
	}
	write("requests_under_way", "gauge", "Requests being answered, streams included.", map[string]float64{"": float64(underWay)})
	write("request_seconds", "summary", "Requests that have ended, and their time.", requests)
}

// A statusWriter notes a reply's status. Streams and upgrades pass through it.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	if w.status < http.StatusOK {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w *statusWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.status = http.StatusSwitchingProtocols
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
