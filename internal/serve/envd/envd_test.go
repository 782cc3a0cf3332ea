package envd_test

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/serve/envd"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/backend"
)

// A world has one sandbox, whose guest gives the same answer to everything.
type world struct {
	handler http.Handler
	sandbox service.Sandbox
	reached bool
}

func newWorld(t *testing.T, answer string) *world {
	w := &world{}
	s := &service.Service{
		Backend: &backend.Memory{Guest: func(wire.Request) string {
			w.reached = true
			return answer
		}},
		Keys: map[string]string{"key": "owner"}, Limits: service.DefaultLimits(), Log: slog.New(slog.DiscardHandler),
	}
	owner, err := s.Tenant("key")
	if err == nil {
		w.sandbox, err = owner.Create(t.Context(), service.Sandbox{Timeout: time.Hour, TrafficToken: "wanted"})
	}
	if err != nil {
		t.Fatal(err)
	}
	w.handler = envd.New(s)
	return w
}

// A reply that was aborted would reach its client as a broken connection.
type reply struct {
	*httptest.ResponseRecorder
	aborted bool
}

// ask takes a request's text without its HTTP version and its length, and gives it the tokens if it is trusted.
func (w *world) ask(text string, trusted bool) (got reply) {
	got.ResponseRecorder = httptest.NewRecorder()
	head, body, _ := strings.Cut(text, "\n\n")
	first, headers, _ := strings.Cut(head+"\n", "\n")
	parsed, err := http.ReadRequest(bufio.NewReader(strings.NewReader(first + " HTTP/1.0\n" + headers + "\n")))
	if err != nil {
		return got
	}
	if parsed.Header.Get("Content-Type") == "application/connect+json" {
		body = string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body)))) + body
	}
	r := httptest.NewRequest(http.MethodGet, "/", strings.NewReader(body))
	r.Method, r.URL, r.Header = parsed.Method, parsed.URL, parsed.Header
	r.Header.Set("E2b-Sandbox-Id", w.sandbox.ID)
	if trusted {
		r.Header.Set("X-Access-Token", w.sandbox.Token)
		r.Header.Set("E2b-Traffic-Access-Token", w.sandbox.TrafficToken)
	}
	defer func() {
		cause := recover()
		if got.aborted = cause == http.ErrAbortHandler; cause != nil && !got.aborted { //nolint:errorlint // as net/http compares it
			panic(cause)
		}
	}()
	w.handler.ServeHTTP(got, r)
	return got
}

const (
	unary  = "\nContent-Type: application/json\n\n"
	stream = "\nContent-Type: application/connect+json\n\n"

	start    = "POST /process.Process/Start" + stream + `{"process": {"cmd": "sh"}}`
	list     = "POST /process.Process/List" + unary
	stat     = "POST /filesystem.Filesystem/Stat" + unary + `{"path": "a"}`
	watch    = "POST /filesystem.Filesystem/WatchDir" + stream + `{"path": "."}`
	download = "GET /files?path=a"
	upload   = "POST /files\nContent-Type: multipart/form-data; boundary=b\n\n--b\r\nContent-Disposition: form-data; name=file; filename=\"/a\"\r\n\r\nhello\r\n--b--"
	visit    = "GET /page\nE2b-Sandbox-Port: 80"
)

var exchanges = []struct{ name, request, answer, want string }{
	{"a command", start, backend.Parts(backend.Started, "hi", backend.Exited), `"exitCode":3`},
	{"a command that breaks off", start, backend.Parts(backend.Started, "hi"), `"code":"unavailable"`},
	{"a command with no end", start, backend.Parts(backend.Started, backend.End), "makes no sense"},
	{"output before the start", start, backend.Parts("hi", backend.Started), "makes no sense"},
	{"a list", list, backend.Parts(backend.Started, backend.End), `"envs":{"A":"b"}`},
	{"a list that breaks off", list, backend.Parts(backend.Started), `"code":"unavailable"`},
	{"a listed command with no name", list, backend.Parts(`{"task": {}}`, backend.End), "makes no sense"},
	{"an entry", stat, backend.Parts(backend.File, backend.End), `"size":"5"`},
	{"two entries for one", stat, backend.Parts(backend.File, backend.File, backend.End), "makes no sense"},
	{"a time that JSON cannot hold", stat, backend.Parts(`{"entry": {"modified": "9999-12-31T23:59:59-23:00"}}`, backend.End), `"modifiedTime":"6325-`},
	{"a refusal", stat, backend.Parts(`{"end": {"error": "no\u001b[2J file", "cause": "not-found"}}`), `"code":"not_found"`},
	{"a watch", watch, backend.Parts(backend.Created), "EVENT_TYPE_CREATE"},
	{"a change of no known kind", watch, backend.Parts(`{"change": {"kind": "\""}}`), "EVENT_TYPE_UNSPECIFIED"},
	{"a download", download, backend.Parts(backend.File, "hello", backend.End), "hello"},
	{"a range", download + "\nRange: bytes=0-3", backend.Parts(backend.File, "hello", backend.End), "hell"},
	{"a file of negative size", download, backend.Parts(`{"entry": {"size": -1}}`), "makes no sense"},
	{"an upload", upload, backend.Parts(backend.File, backend.End), `"path":"/a"`},
	{"a stream of input", "POST /process.Process/StreamInput" + stream + `{"start": {"process": {"pid": 7}}}`, backend.Parts(backend.Started, backend.End), "{}\x02"},
	{"input for no command", "POST /process.Process/StreamInput" + stream + `{"data": {}}`, "", "start by naming"},
	{"a page", visit, "HTTP/1.0 302 Found\r\nSet-Cookie: a=b\r\nLocation: //other.test\r\n\r\nmoved", "moved"},
	{"a port that speaks no HTTP", visit, "SSH-2.0\r\n", "no answer in HTTP"},
}

func TestAGuestsAnswerIsChecked(t *testing.T) {
	for _, e := range exchanges {
		if got := newWorld(t, e.answer).ask(e.request, true); !strings.Contains(got.Body.String(), e.want) || strings.Contains(got.Body.String(), `\u001b`) {
			t.Errorf("%s: %d %q", e.name, got.Code, got.Body)
		}
	}
}

func TestADownloadThatBreaksOffDoesNotPassForWhole(t *testing.T) {
	if got := newWorld(t, backend.Parts(backend.File, "hel")).ask(download, true); !got.aborted {
		t.Errorf("%d %q", got.Code, got.Body)
	}
}

func TestAnAnswerThatIsHeldWholeIsLimited(t *testing.T) {
	answer := strings.Repeat(backend.Parts(`{"entry":{}}`), 100_001)
	if got := newWorld(t, answer).ask("POST /filesystem.Filesystem/ListDir"+unary, true); !strings.Contains(got.Body.String(), "ask for less") {
		t.Errorf("%d %.200q", got.Code, got.Body)
	}
}

// isWholeStream reports whether body is JSON in envelopes, of which only the last is marked so.
func isWholeStream(body []byte) bool {
	for len(body) >= 5 {
		last, end := body[0] == 2, 5+int(binary.BigEndian.Uint32(body[1:]))
		if end > len(body) || !json.Valid(body[5:end]) {
			return false
		}
		if body = body[end:]; last {
			return len(body) == 0
		}
	}
	return false
}

// FuzzExchange has both the client and the guest say anything.
func FuzzExchange(f *testing.F) {
	for _, e := range exchanges {
		f.Add(e.request, e.answer)
	}
	f.Fuzz(func(t *testing.T, request, answer string) {
		w := newWorld(t, answer)
		if w.ask(request, false); w.reached {
			t.Fatal("the guest was reached with no token")
		}
		got := w.ask(request, true)
		header, body := got.Header(), got.Body.Bytes()
		if header.Get("Set-Cookie") != "" || strings.HasPrefix(header.Get("Location"), "//") {
			t.Error("the guest acts on the server's origin:", header)
		}
		switch kind := header.Get("Content-Type"); {
		case strings.HasPrefix(header.Get("Content-Security-Policy"), "sandbox;"): // a file or a page, which no browser will run
		case kind == "application/json" && json.Valid(body):
		case kind == "application/connect+json" && isWholeStream(body):
		case kind != "" || len(body) > 0:
			t.Errorf("%d %s %q", got.Code, kind, body)
		}
	})
}
