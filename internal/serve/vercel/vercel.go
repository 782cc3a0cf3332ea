// Package vercel speaks the core of Vercel Sandbox's API, for the package
// @vercel/sandbox. It keeps nothing between requests. A sandbox has one
// session, whose ID is the sandbox's own.
//
// It distrusts its clients and their guests.
package vercel

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
)

// prefix keeps these routes from E2B's, some of which have the same paths.
const prefix = "/vercel"

// Claims reports whether a request is for this package.
func Claims(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, prefix+"/") }

type server struct {
	*service.Service
	domain func(*http.Request) string
	// naming has the tenant and the name of each sandbox that is being made.
	naming sync.Map
}

// A call is one request, by the holder of a key.
type call struct {
	*server
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	tenant service.Tenant
}

// New returns the handler of the requests that Claims takes. A sandbox's ports are reached under domain.
func New(s *service.Service, domain func(*http.Request) string) http.Handler {
	const sandboxes, session = prefix + "/v2/sandboxes", prefix + "/v2/sandboxes/sessions/{id}"
	v, mux := &server{Service: s, domain: domain}, http.NewServeMux()
	for pattern, serve := range map[string]func(*call) error{
		"POST " + prefix + "/v3/sandboxes": withBody(create),
		"POST " + sandboxes:                withBody(create),
		"GET " + sandboxes:                 list,
		"GET " + sandboxes + "/{name}":     get,
		"PATCH " + sandboxes + "/{name}":   withBody(update),
		"DELETE " + sandboxes + "/{name}":  remove,

		"GET " + sandboxes + "/sessions":      listSessions,
		"GET " + session:                      getSession,
		"POST " + session + "/stop":           stop,
		"POST " + session + "/extend-timeout": withBody(extend),
		"POST " + session + "/network-policy": withBody(setPolicy),

		"POST " + session + "/cmd":             withBody(run),
		"GET " + session + "/cmd/{cmd}":        getCommand,
		"GET " + session + "/cmd/{cmd}/logs":   logs,
		"POST " + session + "/cmd/{cmd}/kill":  withBody(kill),
		"POST " + session + "/cmd/{cmd}/stdin": withBody(input),

		"POST " + session + "/fs/mkdir": withBody(makeDir),
		"POST " + session + "/fs/read":  withBody(read),
		"POST " + session + "/fs/write": write,

		"POST " + session + "/snapshot":           withBody(takeSnapshot),
		"GET " + sandboxes + "/snapshots":         listSnapshots,
		"GET " + sandboxes + "/snapshots/{id}":    getSnapshot,
		"DELETE " + sandboxes + "/snapshots/{id}": removeSnapshot,

		"GET " + sandboxes + "/snapshots/tree": unknown,
		"GET " + sandboxes + "/drives":         unknown,
		prefix + "/":                           unknown,
	} {
		mux.Handle(pattern, v.handler(serve))
	}
	return mux
}

func (v *server) handler(serve func(*call) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		key, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		tenant, err := v.Admit(r.Context(), key)
		c := &call{v, w, r, r.Context(), tenant}
		if err == nil {
			err = serve(c)
		}
		if err != nil {
			status, f := c.faultOf(err)
			inside.Reply(w, status, map[string]fault{"error": f})
		}
	}
}

func withBody[T any](serve func(*call, T) error) func(*call) error {
	return func(c *call) error {
		data, err := inside.Body(c.w, c.r, service.MaxBody)
		if err != nil {
			return err
		}
		body, err := inside.Decode[T](data)
		if err != nil {
			return err
		}
		return serve(c, body)
	}
}

func unknown(c *call) error {
	return unsupported(c.r.Method + " " + strings.TrimPrefix(c.r.URL.EscapedPath(), prefix))
}

func unsupported(what string) error {
	return service.Unsupported.Errorf("jetable does not support %.200s; docs/vercel.md lists what it does", what)
}

type fault struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Error makes a fault a bad request with a code of its own.
func (f fault) Error() string { return f.Message }

// faultOf gives no status of 500 or more to what would fail again, since the SDK repeats those.
func (c *call) faultOf(err error) (int, fault) {
	if f, ok := errors.AsType[fault](err); ok {
		return http.StatusBadRequest, f
	}
	e := c.Public(c.ctx, err)
	switch e.Advise(c.w.Header()); e.Kind {
	case inside.Gone: // the SDK then asks for the sandbox to be resumed
		return http.StatusGone, fault{"sandbox_stopped", e.Message}
	case service.Unsupported:
		return http.StatusBadRequest, fault{"not_supported", e.Message}
	case inside.NoSpace:
		return http.StatusBadRequest, fault{"no_space", e.Message}
	}
	return int(e.Kind), fault{strings.ReplaceAll(strings.ToLower(http.StatusText(int(e.Kind))), " ", "_"), e.Message}
}

// answer replies with value, unless there is an error.
func answer[T any](c *call, value T, err error) error {
	if err == nil {
		inside.Reply(c.w, http.StatusOK, value)
	}
	return err
}

// running returns the sandbox whose session is in the path.
func (c *call) running() (service.Sandbox, inside.Guest, error) {
	s, err := c.tenant.Get(c.ctx, c.r.PathValue("id"))
	if err == nil && s.State != service.Running {
		err = inside.Gone.Errorf("the sandbox %s is stopped", nameOf(s))
	}
	return s, inside.Of(c.Backend, s.ID), inside.Absent(err)
}

func nameOf(s service.Sandbox) string { return cmp.Or(s.Notes[nameNote], s.ID) }
