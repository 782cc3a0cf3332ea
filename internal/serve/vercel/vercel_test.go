package vercel_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/vercel"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/backend"
)

// A world has one sandbox and one snapshot, both the owner's. Its guest gives the same answer to everything.
type world struct {
	handler http.Handler
	memory  *backend.Memory
	sandbox service.Sandbox
	names   *strings.Replacer
	reached bool
}

func newWorld(t *testing.T, answer string) *world {
	w := &world{}
	w.memory = &backend.Memory{Guest: func(wire.Request) string {
		w.reached = true
		return answer
	}}
	s := &service.Service{
		Backend: w.memory, Keys: map[string]string{"owner": "owner", "stranger": "stranger"},
		Limits: service.DefaultLimits(), Log: slog.New(slog.DiscardHandler),
	}
	s.Limits.Upload = 1 << 20
	owner, _ := s.Tenant("owner")
	w.sandbox, _ = owner.Create(t.Context(), service.Sandbox{Timeout: time.Hour, Notes: map[string]string{"vercel.name": "first"}})
	snapshot, err := owner.Snapshot(t.Context(), w.sandbox.ID, "")
	if err != nil {
		t.Fatal(err)
	}
	w.handler = vercel.New(s, func(*http.Request) string { return "localhost" })
	w.names = strings.NewReplacer("/SESSION", "/sessions/"+w.sandbox.ID, "SNAPSHOT", snapshot.ID)
	return w
}

// ask takes "METHOD PATH BODY", with a path from that of the sandboxes. The status is 0 if there is no request, or no whole reply.
func (w *world) ask(key, text string) (status int, kind, body string) {
	method, rest, _ := strings.Cut(w.names.Replace(text), " ")
	path, content, _ := strings.Cut(rest, " ")
	r, err := http.NewRequest(method, "http://localhost/vercel/v2/sandboxes"+path, strings.NewReader(content))
	if err != nil {
		return 0, "", ""
	}
	r.Header.Set("Authorization", "Bearer "+key)
	defer func() {
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
			panic(cause)
		}
	}()
	recorder := httptest.NewRecorder()
	w.handler.ServeHTTP(recorder, r)
	return recorder.Code, recorder.Header().Get("Content-Type"), recorder.Body.String()
}

// upload returns the request that writes an archive of one entry, which is all zeros.
func upload(h tar.Header) string {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zip)
	err := archive.WriteHeader(&h)
	_, failed := archive.Write(make([]byte, h.Size))
	if err := errors.Join(err, failed, archive.Close(), zip.Close()); err != nil {
		panic(err)
	}
	return "POST /SESSION/fs/write " + packed.String()
}

const run = `POST /SESSION/cmd {"command": "sh", "wait": true, "logs": true}`

type exchange struct{ request, answer, want string }

// owners are what succeeds for the sandbox's owner.
var owners = []exchange{
	{"GET /first", "", `"status":"running"`},
	{`PATCH /first {"ports": [80]}`, "", `"url":"http://80-`},
	{"DELETE /first", "", `"status":"stopped"`},
	{"GET /sessions?name=first", "", `"count":1`},
	{"GET /SESSION", "", `"status":"running"`},
	{`POST /SESSION/extend-timeout {"duration": 1000}`, "", `"timeout":3601000`},
	{`POST /SESSION/network-policy {"allow": {"a.test": [{"transform": [{"headers": {"Key": "private"}}]}]}}`, "", `"headerNames":["Key"]`},
	{"POST /SESSION/snapshot", "", `"status":"created"`},
	{"GET /snapshots/SNAPSHOT", "", `"status":"created"`},
	{"DELETE /snapshots/SNAPSHOT", "", `"snapshot"`},
	{`POST  {"source": {"type": "snapshot", "snapshotId": "SNAPSHOT"}}`, "", "sourceSnapshotId"},
	{run, backend.Parts(backend.Started, "\xe2\x82", "\xac", backend.Exited), `"data":"€"`},
	{run, backend.Parts(backend.Started, "hi"), `"stream":"error"`},
	{"GET /SESSION/cmd/c/logs", backend.Parts(`{"task": {"dropped": 9}}`, backend.Exited), "first 9 bytes"},
	{"GET /SESSION/cmd/c?wait=true", backend.Parts(backend.Started, backend.Exited), `"exitCode":3`},
	{`POST /SESSION/cmd/c/kill {"signal": 9}`, backend.Parts(backend.Started, backend.End), `"name":"sh"`},
	{`POST /SESSION/cmd/c/stdin {"close": true}`, backend.Parts(backend.Started, backend.End), `"name":"sh"`},
	{`POST /SESSION/fs/read {"path": "a"}`, backend.Parts(backend.File, "hello", backend.End), "hello"},
	{`POST /SESSION/fs/mkdir {"path": "a"}`, backend.Parts(`{"end": {"error": "it exists", "cause": "exists"}}`), "{}"},
	{upload(tar.Header{Name: "a", Size: 5}), backend.Parts(backend.File, backend.End), "{}"},
}

func TestOnlyTheOwnersKeyAdmits(t *testing.T) {
	for _, e := range owners {
		w := newWorld(t, e.answer)
		if status, _, body := w.ask("", e.request); status != http.StatusUnauthorized {
			t.Errorf("%q with no key: %d %s", e.request, status, body)
		}
		if status, _, body := w.ask("stranger", e.request); status < 400 || !strings.Contains(body, "not found") || w.reached {
			t.Errorf("%q with another's key: %d %s", e.request, status, body)
		}
		if status, _, body := w.ask("owner", e.request); status != http.StatusOK || !strings.Contains(body, e.want) || strings.Contains(body, "private") {
			t.Errorf("%q: %d %s", e.request, status, body)
		}
	}
}

var refused = map[string]string{
	`POST  {"name": "../a"}`:                    "cannot name a sandbox",
	`POST  {"name": "sessions"}`:                "cannot name a sandbox",
	`POST  {"name": "first"}`:                   "exists",
	`POST  {"timeout": 1e300}`:                  "cannot be the timeout",
	`POST  {"ports": [0]}`:                      "between 1 and 65535",
	`POST  {"networkPolicy": {"mode": "some"}}`: "not a mode",
	`POST  {`:           "cannot read the request",
	"GET ?limit=0":      "at least 1",
	"POST /SESSION/cmd": "names no command",
	`POST /SESSION/cmd/c/kill {"signal": 99}`: "not a signal",
	"POST /SESSION/fs/write plain":            "cannot read the request",
	"POST /SESSION/interactive":               "not_supported",

	upload(tar.Header{Name: "a", Size: 2 << 20}):                             "limit of 1048576 bytes",
	upload(tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "/b"}): "neither a file nor a folder",
}

// The SDK repeats what fails with a status of 500 or more.
func TestRefusalsSayWhyAndAreNotRepeated(t *testing.T) {
	for request, want := range refused {
		w := newWorld(t, "")
		if status, _, body := w.ask("owner", request); status/100 != 4 || !strings.Contains(body, want) || w.reached {
			t.Errorf("%.80q: %d %s", request, status, body)
		}
	}
}

// FuzzExchange has both the client and the guest say anything.
func FuzzExchange(f *testing.F) {
	for _, e := range owners {
		f.Add(e.request, e.answer)
	}
	for request := range refused {
		f.Add(request, "")
	}
	f.Add("POST /SESSION/stop", "")
	f.Fuzz(func(t *testing.T, request, answer string) {
		w := newWorld(t, answer)
		w.ask("stranger", request)
		if now, _ := w.memory.Get(t.Context(), w.sandbox.ID); w.reached || !reflect.DeepEqual(now, w.sandbox) {
			t.Fatal("a stranger reached the sandbox")
		}
		status, kind, body := w.ask("owner", request)
		if status == http.StatusInternalServerError && !w.reached {
			t.Error(body)
		}
		for line := range strings.Lines(body) {
			if strings.HasSuffix(kind, "json") && !json.Valid([]byte(line)) {
				t.Errorf("%q is not JSON", line)
			}
		}
	})
}
