package serve

import (
	"net/http"

	"golang.org/x/time/rate"

	"github.com/jetable/jetable/internal/serve/e2b"
	"github.com/jetable/jetable/internal/serve/envd"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/template"
	"github.com/jetable/jetable/internal/serve/vercel"
)

// A protocol answers the requests that it claims.
type protocol struct {
	name    string
	claims  func(*http.Request) bool
	handler http.Handler
}

// routes gives each request to the first protocol that claims it.
func (s *Server) routes(sandboxes *service.Service, templates *template.Builder) http.Handler {
	m := &monitor{service: sandboxes, conns: s.conns, strangers: rate.NewLimiter(strangersRate, strangersRate), requests: map[requestKind]tally{}}
	protocols := []protocol{
		{"envd", envd.Claims, envd.New(sandboxes)},
		{"vercel", vercel.Claims, vercel.New(sandboxes, s.domain)},
		{"monitor", m.claims, m},
		{"e2b", func(*http.Request) bool { return true }, e2b.New(e2b.Config{Service: sandboxes, Templates: templates, EnvdVersion: envd.Version, Domain: s.domain})},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, p := range protocols {
			if p.claims(r) {
				m.observe(p, w, r)
				return
			}
		}
	})
}
