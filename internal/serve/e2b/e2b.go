// Package e2b speaks the control plane of E2B's API: what its SDK calls to make,
// find, pause and end sandboxes. Package envd has what it calls within one.
//
// It distrusts every request, and remembers nothing between two.
package e2b

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/template"
)

// Config describes the control plane.
type Config struct {
	Service   *service.Service
	Templates *template.Builder
	// EnvdVersion tells clients what they may ask of a sandbox.
	EnvdVersion string
	// Domain returns what the names of a sandbox's ports end in, for the client that made r.
	Domain func(r *http.Request) string
}

// A call is one request of a tenant's.
type call struct {
	Config
	tenant service.Tenant
	w      http.ResponseWriter
	r      *http.Request
}

// New returns the handler. It answers every path.
func New(config Config) http.Handler {
	mux := http.NewServeMux()
	handleAs := func(admit func(*http.Request) (service.Tenant, error), pattern string, answer func(call) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			tenant, err := admit(r)
			if err == nil {
				err = answer(call{config, tenant, w, r})
			}
			if err != nil {
				failure := config.Service.Public(r.Context(), err)
				failure.Advise(w.Header())
				_ = reply(w, int(failure.Kind), failure)
			}
		})
	}
	handle := func(pattern string, answer func(call) error) { handleAs(config.keyHolder, pattern, answer) }
	handleAs(config.uploader, "PUT /templates/{id}/files/{hash}", call.upload)
	handle("POST /v3/templates", call.requestBuild)
	for route, answer := range map[string]func(call) error{
		"POST /sandboxes":                call.create,
		"GET /sandboxes":                 call.list,
		"GET /sandboxes/{id}":            call.get,
		"DELETE /sandboxes/{id}":         call.kill,
		"POST /sandboxes/{id}/timeout":   call.timeout,
		"POST /sandboxes/{id}/refreshes": call.refresh,
		"POST /sandboxes/{id}/pause":     call.pause,
		"POST /sandboxes/{id}/connect":   call.connect,
		"POST /sandboxes/{id}/resume":    call.resume,
		"POST /sandboxes/{id}/fork":      call.fork,
		"PUT /sandboxes/{id}/network":    call.network,
		"GET /sandboxes/{id}/metrics":    call.metrics,
		"GET /sandboxes/{id}/logs":       call.logs,
		"GET /sandboxes/{id}/receipt":    call.receipt,
		"POST /sandboxes/{id}/snapshots": call.snapshot,
		"GET /snapshots":                 call.snapshots,

		"GET /templates":                            call.templates,
		"POST /templates":                           call.requestBuild,
		"GET /templates/{id}":                       call.template,
		"DELETE /templates/{id}":                    call.removeTemplate,
		"GET /templates/{id}/{part}":                call.aliasOrTags,
		"POST /templates/tags":                      call.tag,
		"DELETE /templates/tags":                    call.untag,
		"GET /templates/{id}/files/{hash}":          call.offerUpload,
		"POST /templates/{id}/builds/{build}":       call.startBuild,
		"GET /templates/{id}/builds/{build}/status": call.buildStatus,
	} {
		handle(route, answer)
		handle(strings.Replace(route, " ", " /v2", 1), answer)
	}
	handle("/", call.unsupported)
	return mux
}

func (c Config) keyHolder(r *http.Request) (service.Tenant, error) {
	return c.Service.Admit(r.Context(), r.Header.Get("X-Api-Key"))
}

// unsupported is never a 404, which the SDK would take for a sandbox that is gone.
func (c call) unsupported() error {
	path := c.r.URL.Path
	first, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(path, "/"), "v2/"), "v3/"), "/")
	switch first {
	case "volumes", "volumecontent":
		return errVolumes()
	case "secrets":
		return errSecrets()
	}
	return service.Unsupported.Errorf("jetable does not support %.16s %.128q", c.r.Method, path)
}

func errVolumes() error {
	return service.Unsupported.Errorf("jetable does not support volumes; keep files in a paused sandbox or a snapshot")
}

func errSecrets() error {
	return service.Unsupported.Errorf("jetable does not support stored secrets or workload identities; give a header's value itself in network.rules")
}

// read decodes the request's body, which may be empty.
func read[T any](c call) (body T, err error) {
	data, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, service.MaxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, service.TooLarge.Errorf("the request is over %d bytes", service.MaxBody)
	}
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &body)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return body, service.Invalid.Errorf("the request's %.64q cannot be this %.40s", wrong.Field, wrong.Value)
	} else if err != nil {
		return body, service.Invalid.Errorf("the request is not JSON: %.200v", err)
	}
	return body, nil
}

// reply returns nil: if it fails, the client has left.
func reply[T any](w http.ResponseWriter, status int, body T) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
	return nil
}

// done answers a request that has no reply but its success.
func (c call) done(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (c call) id() string { return c.r.PathValue("id") }
