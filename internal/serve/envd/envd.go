// Package envd speaks the protocol that E2B's SDKs use inside a sandbox, and
// relays HTTP to a sandbox's ports. It keeps nothing between requests.
//
// It distrusts the client until it has shown the sandbox's token, and the guest always.
package envd

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
)

// Version is the version of E2B's in-sandbox server whose features are all here. The SDKs choose their calls by it.
const Version = "0.6.4"

// ownPort is where the SDKs look for this protocol. No request for it reaches a guest's port.
const ownPort = 49983

const (
	idHeader    = "E2b-Sandbox-Id"
	portHeader  = "E2b-Sandbox-Port"
	tokenHeader = "X-Access-Token"
)

// A target is the sandbox and the port that a request names.
type target struct {
	id   string
	port uint16
	// ownOrigin says that the host name is the port's alone.
	ownOrigin bool
}

// targetOf prefers a host name of the form PORT-ID.DOMAIN, so that under one nothing else can be reached.
func targetOf(r *http.Request) target {
	label, _, _ := strings.Cut(strings.ToLower(r.Host), ".")
	digits, id, _ := strings.Cut(label, "-")
	if port, err := strconv.ParseUint(digits, 10, 16); err == nil && service.IsID(id) {
		return target{id, uint16(port), true}
	}
	t := target{id: r.Header.Get(idHeader), port: ownPort}
	if digits := r.Header.Get(portHeader); digits != "" {
		port, err := strconv.ParseUint(digits, 10, 16)
		if t.port = uint16(port); err != nil {
			t.port = 0
		}
	}
	return t
}

// Claims reports whether a request is for this package. It must be asked before any other.
func Claims(r *http.Request) bool {
	path := r.URL.Path
	return targetOf(r).id != "" || path == "/files" || strings.HasPrefix(path, "/process.") || strings.HasPrefix(path, "/filesystem.")
}

type handler struct {
	*service.Service
	methods map[string]method
	ports   http.RoundTripper
}

// New returns the handler of the requests that Claims takes.
func New(s *service.Service) http.Handler {
	return &handler{Service: s, methods: methods(), ports: portTransport(s)}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var err error
	switch t := targetOf(r); {
	case t.port != ownPort:
		err = h.relay(w, r, t)
	case r.URL.Path == "/files":
		err = h.transfer(w, r, t.id)
	case r.URL.Path == "/health":
		if _, err = h.enter(r, t.id); err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
	default:
		h.call(w, r, t.id)
	}
	if err != nil {
		h.refuse(w, r, err)
	}
}

func (h *handler) enter(r *http.Request, id string) (service.Sandbox, error) {
	if id == "" {
		return service.Sandbox{}, service.Invalid.Errorf("the request names no sandbox; give its ID in the header %s", idHeader)
	}
	s, err := h.Enter(r.Context(), id, r.Header.Get(tokenHeader))
	return s, inside.Absent(err)
}

func (h *handler) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal := h.Public(r.Context(), err)
	refusal.Advise(w.Header())
	inside.Reply(w, int(refusal.Kind), refusal)
}
