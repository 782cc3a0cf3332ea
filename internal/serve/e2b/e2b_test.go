package e2b_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/serve/e2b"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/template"
	"github.com/jetable/jetable/test/fixture/backend"
)

// A world has one sandbox and one snapshot, both the owner's. In a request, ID and SNAPSHOT stand for theirs.
type world struct {
	handler http.Handler
	sandbox service.Sandbox
	names   *strings.Replacer
}

func newWorld(t *testing.T) world {
	s := &service.Service{
		Backend: &backend.Memory{}, Keys: map[string]string{"owner": "owner", "stranger": "stranger"},
		Limits: service.DefaultLimits(), Log: slog.New(slog.DiscardHandler),
	}
	owner, _ := s.Tenant("owner")
	sandbox, _ := owner.Create(t.Context(), service.Sandbox{Timeout: time.Minute})
	snapshot, err := owner.Snapshot(t.Context(), sandbox.ID, "named")
	if err != nil {
		t.Fatal(err)
	}
	handler := e2b.New(e2b.Config{Service: s, Templates: template.Open(s), Domain: func(*http.Request) string { return "localhost" }})
	return world{handler, sandbox, strings.NewReplacer("/ID", "/"+sandbox.ID, "SNAPSHOT", snapshot.ID)}
}

// ask takes "METHOD PATH BODY", and returns the status 0 for what is no request.
func (w world) ask(key, text string) (int, string) {
	method, rest, _ := strings.Cut(w.names.Replace(text), " ")
	path, body, _ := strings.Cut(rest, " ")
	r, err := http.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	if err != nil {
		return 0, ""
	}
	r.Header.Set("X-Api-Key", key)
	recorder := httptest.NewRecorder()
	w.handler.ServeHTTP(recorder, r)
	return recorder.Code, recorder.Body.String()
}

var owners = []string{
	"GET /sandboxes/ID/logs?start=1", "GET /v2/sandboxes/ID/logs?direction=backward", "GET /sandboxes/ID/receipt",
	"GET /sandboxes/ID", "GET /sandboxes/ID/metrics?start=0", `POST /sandboxes/ID/timeout {"timeout":60}`, "POST /sandboxes/ID/refreshes",
	`PUT /sandboxes/ID/network {"allowOut":["a.test"],"rules":{"*.a.test":[{"transform":{"headers":{"A":"b"}}}]}}`,
	`POST /sandboxes/ID/fork {"count":2}`, "POST /sandboxes/ID/snapshots", "POST /sandboxes/ID/pause", "POST /sandboxes/ID/resume",
	"POST /sandboxes/ID/connect", "POST /v2/sandboxes/ID/connect", "DELETE /templates/SNAPSHOT%3Adefault", "DELETE /sandboxes/ID",
}

func TestOneKeyCannotSeeAnothersSandboxes(t *testing.T) {
	w := newWorld(t)
	for _, list := range []string{"GET /sandboxes", "GET /v2/sandboxes", "GET /snapshots"} {
		if _, body := w.ask("stranger", list); body != "[]\n" {
			t.Error(list, body)
		}
	}
	for _, request := range owners {
		if status, body := w.ask("stranger", request); status != 404 || !strings.HasPrefix(body, `{"code":404,`) {
			t.Error(request, status, body)
		}
		if status, body := w.ask("", request); status != 401 {
			t.Error(request, status, body)
		}
		if status, body := w.ask("owner", request); status >= 300 {
			t.Error(request, status, body)
		}
	}
}

var refused = map[string]string{
	`POST /sandboxes {"timeout":"long"}`:                     `400 \"timeout\" cannot be this string`,
	`POST /sandboxes {"timeout":9999999999999}`:              "400 cannot be this number",
	`POST /sandboxes {"timeout":-1}`:                         "400 between 0 and",
	`POST /sandboxes {`:                                      "400 not JSON",
	`POST /sandboxes {"envVars":{"A=B":""}}`:                 "400 cannot be a variable",
	`POST /sandboxes {"autoResume":{"enabled":true}}`:        "400 needs autoPause",
	`POST /sandboxes {"network":{"denyOut":["a.test"]}}`:     "400 only addresses",
	`POST /sandboxes {"network":{"egressProxy":{}}}`:         "501 egressProxy",
	`POST /sandboxes {"network":{"maskRequestHost":"a/b"}}`:  "400 must be a host name",
	"GET /v2/sandboxes/ID/logs?level=loud":                   "400 one of debug",
	`POST /sandboxes {"mcp":{}}`:                             "501 mcp",
	`POST /sandboxes {"iam":{"tokens":{}}}`:                  "501 identities",
	`POST /sandboxes/ID/timeout {"timeout":90000}`:           "400 between 0 and",
	"POST /sandboxes/ID/timeout":                             "400 needs a timeout",
	`POST /sandboxes/ID/fork {"count":21}`:                   "400 1 to 20",
	`POST /sandboxes/ID/snapshots {"name":"base"}`:           "400 cannot name",
	"POST /sandboxes/ID/resume":                              "409 is running",
	"GET /v2/sandboxes?state=asleep":                         "400 running or paused",
	"GET /v2/sandboxes?limit=0":                              "400 1 or more",
	"GET /v2/sandboxes?metadata=%25zz&order=asc&nextToken=1": "400 query string",
	"POST /v3/templates":                                     "400 cannot name a template",
	"GET /volumes":                                           "501 volumes",
	"GET /secrets":                                           "501 stored secrets",
	"GET /sandboxes/ID/other":                                "501 does not support GET",
	`PUT /sandboxes/ID/network {"rules":{"a.test":[{"transform":{"headers":{"A":"${e2b.secrets.a}"}}}]}}`: "501 stored secrets",
}

func TestRefusalsSayWhy(t *testing.T) {
	w := newWorld(t)
	check := func(request, wanted string) {
		code, words, _ := strings.Cut(wanted, " ")
		if _, body := w.ask("owner", request); !strings.HasPrefix(body, `{"code":`+code) || !strings.Contains(body, words) {
			t.Errorf("%.80s: %s", request, body)
		}
	}
	for request, wanted := range refused {
		check(request, wanted)
	}
	check(`POST /sandboxes {"metadata":{"a":"`+strings.Repeat("a", 70<<10)+`"}}`, "413 limit is 65536")
	check("POST /sandboxes "+strings.Repeat(" ", service.MaxBody+1), "413 over 1048576 bytes")
}

func FuzzRequest(f *testing.F) {
	for _, request := range owners {
		f.Add(request)
	}
	for request := range refused {
		f.Add(request)
	}
	f.Fuzz(func(t *testing.T, request string) {
		w := newWorld(t)
		if _, body := w.ask("stranger", request); strings.Contains(body, w.sandbox.Token) {
			t.Error("a stranger has the token")
		}
		if status, body := w.ask("owner", request); status == 500 || status/100 == 2 && body != "" && !json.Valid([]byte(body)) {
			t.Error(status, body)
		}
	})
}
