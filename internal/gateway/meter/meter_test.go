package meter

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/jetable/jetable/internal/host/event"
)

type ledger []event.Usage

func (l *ledger) Record(e event.Event) { *l = append(*l, *e.Usage) }

func newMeter(t testing.TB, limits Limits) (*Meter, *ledger) {
	l := new(ledger)
	m, err := New(limits, Spent{}, "", l)
	if err != nil {
		t.Fatal(err)
	}
	return m, l
}

func post(path, body string) *http.Request {
	return httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
}

// answer makes a whole call, whose reply comes a byte at a time.
func answer(t testing.TB, m *Meter, r *http.Request, status int, reply string) {
	call, err := m.Begin(r, "api.anthropic.com", "KEY")
	if err != nil || call == nil {
		t.Fatalf("the call was not metered: %v", err)
	}
	defer call.End()
	if got, _ := io.ReadAll(call.Reply(&http.Response{StatusCode: status}, iotest.OneByteReader(strings.NewReader(reply)))); string(got) != reply {
		t.Errorf("the reply became %q", got)
	}
}

func events(data ...string) string {
	return "event: x\r\ndata: " + strings.Join(data, "\r\n\r\ndata:") + "\r\n\r\n"
}

const (
	started = `{"type":"message_start","message":{"model":"claude-sonnet-4-5-20250929","usage":{"input_tokens":100,"cache_read_input_tokens":1000,
"cache_creation_input_tokens":300,"cache_creation":{"ephemeral_1h_input_tokens":100},"output_tokens":1}}}`
	response = `{"model":"gpt-5-2025-08-07","usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":800},"output_tokens":100}}`
	chat     = `{"model":"gpt-4o","choices":[],"usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":200},"completion_tokens":100}}`
	gemini   = `{"modelVersion":"gemini-2.5-pro","usageMetadata":{"promptTokenCount":300000,"cachedContentTokenCount":100000,"candidatesTokenCount":600,"thoughtsTokenCount":400}}`
	partial  = `{"modelVersion":"gemini-2.5-pro","usageMetadata":{"promptTokenCount":300000}}`
)

var (
	start        = strings.ReplaceAll(started, "\n", "")
	fromResponse = event.Usage{Model: "gpt-5-2025-08-07", Input: 200, CacheRead: 800, Output: 100, USD: (200*1.25 + 800*0.125 + 100*10) / 1e6}
	fromChat     = event.Usage{Model: "gpt-4o", Input: 800, CacheRead: 200, Output: 100, USD: (800*2.5 + 200*1.25 + 100*10) / 1e6}
	fromGemini   = event.Usage{Model: "gemini-2.5-pro", Input: 200000, CacheRead: 100000, Output: 1000, USD: (200000*2.5 + 100000*0.25 + 1000*15) / 1e6}
)

var replies = map[string]struct {
	text string
	want event.Usage
}{
	"Anthropic, whole": {
		`{"type":"message","model":"claude-haiku-4-5","usage":{"input_tokens":10,"output_tokens":20}}`,
		event.Usage{Model: "claude-haiku-4-5", Input: 10, Output: 20, USD: 110 / 1e6},
	},
	"Anthropic, with running totals": {
		events(start, `{"type":"ping"}`, `{"type":"message_delta","usage":{"output_tokens":5}}`, `{"type":"message_delta","usage":{"input_tokens":200,"output_tokens":50}}`),
		event.Usage{Model: "claude-sonnet-4-5-20250929", Input: 200, CacheRead: 1000, CacheWrite: 300, Output: 50, USD: (200*3 + 1000*0.3 + 200*3.75 + 100*6 + 50*15) / 1e6},
	},
	"Anthropic, cut short": {
		events(start, `{"type":"content_block_delta","delta":"`+strings.Repeat("x", 398)+`"}`),
		event.Usage{Model: "claude-sonnet-4-5-20250929", Input: 100, CacheRead: 1000, CacheWrite: 300, Output: 100, USD: (100*3 + 1000*0.3 + 200*3.75 + 100*6 + 100*15) / 1e6, Estimated: true},
	},
	"Anthropic, with compaction": {
		`{"model":"claude-haiku-4-5","usage":{"input_tokens":10,"output_tokens":20,"iterations":[{"input_tokens":990,"output_tokens":80},{"input_tokens":10,"output_tokens":20}]}}`,
		event.Usage{Model: "claude-haiku-4-5", Input: 1000, Output: 100, USD: 1500 / 1e6},
	},
	"Responses, whole":    {response, fromResponse},
	"Responses, streamed": {events(`{"type":"response.created","response":{"usage":null}}`, `{"type":"response.completed","response":`+response+`}`), fromResponse},
	"Chat, whole":         {chat, fromChat},
	"Chat, streamed":      {events(`{"choices":[{"delta":{"content":"hi"}}]}`, chat, "[DONE]"), fromChat},
	"Chat, without usage": {
		events(`{"model":"gpt-4o","choices":[{"delta":{"content":"hi"}}]}`, "[DONE]"),
		event.Usage{Model: "gpt-4o", Input: 100, Output: 4, USD: (100*2.5 + 4*10) / 1e6, Estimated: true},
	},
	"Gemini, whole":       {gemini, fromGemini},
	"Gemini, streamed":    {events(partial, gemini), fromGemini},
	"Gemini, as an array": {"[" + partial + ",\n" + gemini + "]", fromGemini},
	"Gemini, Code Assist": {events(`{"response":` + gemini + `}`), fromGemini},
}

func TestUsageInReplies(t *testing.T) {
	for name, c := range replies {
		m, l := newMeter(t, Limits{})
		answer(t, m, post("/v1/messages", strings.Repeat(" ", 400)), 200, c.text)
		if len(*l) != 1 {
			t.Errorf("%s: recorded %+v", name, *l)
			continue
		}
		got, want := (*l)[0], c.want
		if math.Abs(got.USD-want.USD) > 1e-12 || math.Abs(m.Spent().USD-want.USD) > 1e-12 {
			t.Errorf("%s: cost %g and spent %g, want %g", name, got.USD, m.Spent().USD, want.USD)
		}
		if want.Secret, want.Priced, want.USD = "KEY", true, got.USD; got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestErrorsAreFree(t *testing.T) {
	m, l := newMeter(t, Limits{Tokens: 1})
	answer(t, m, post("/v1/messages", `{"model":"gpt-5"}`), 529, `{"type":"error"}`)
	answer(t, m, post("/v1/messages", `{"model":"gpt-5"}`), 200, events(`{"type":"error"}`))
	if len(*l) > 0 || m.Spent() != (Spent{}) {
		t.Errorf("charged %+v", *l)
	}
}

func TestWhatABudgetLetsThrough(t *testing.T) {
	packed := post("/v1/responses", "")
	encoder, _ := zstd.NewWriter(nil)
	packed.Body = io.NopCloser(bytes.NewReader(encoder.EncodeAll([]byte(`{"model":"gpt-5"}`), nil)))
	packed.Header.Set("Content-Encoding", "zstd")
	for r, want := range map[*http.Request]string{
		packed: "",
		post("/v1beta/models/gemini-2.5-pro:streamGenerateContent", `{}`): "",
		post("/v1/messages/count_tokens", `{"model":"new"}`):              "",
		httptest.NewRequest(http.MethodGet, "/v1/models", nil):            "",
		post("/v1/messages", `{"model":"new"}`):                           "",
		post("/v1/messages", `{"model":"other/new"}`):                     "no price",
		post("/v1//x/../%6Dessages/", `{"model":"other/new"}`):            "no price",
		post("/v1/messages", `{"model":"other/new","Model":"gpt-5"}`):     "no price",
		post("/v1/messages", `{"model":"gpt-5"} x`):                       "not JSON",
		post("/v1/responses", `{"model":"gpt-5","background":true}`):      "background",
		post("/v1/messages/batches", `{}`):                                "cannot be metered",
	} {
		m, _ := newMeter(t, Limits{USD: 1})
		_, err := m.Begin(r, "api.openai.com", "")
		if stop, _ := errors.AsType[*Stop](err); (err == nil) != (want == "") || stop != nil && !strings.Contains(stop.Reason, want) {
			t.Errorf("%s: %v, want %q", r.URL, err, want)
		}
	}
}

func TestAnUnknownModelCostsItsMakersMost(t *testing.T) {
	m, l := newMeter(t, Limits{USD: 1000})
	prices, _ := m.prices()
	answer(t, m, post("/v1/messages", `{"model":"claude-next-9"}`), 200, `{"model":"claude-next-9","usage":{"input_tokens":1000000,"output_tokens":1000000}}`)
	if len(*l) != 1 || !(*l)[0].Assumed || (*l)[0].USD != m.Spent().USD {
		t.Fatalf("recorded %+v", *l)
	}
	for name, price := range prices {
		if strings.HasPrefix(name, "claude") && price.Input+price.Output > m.Spent().USD {
			t.Errorf("%s costs more than the $%g that were counted", name, m.Spent().USD)
		}
	}
}

func TestBedrockIsRefusedUnderALimit(t *testing.T) {
	for _, host := range []string{"bedrock-runtime.us-east-1.amazonaws.com", "llm.corp.test"} {
		for limits, refused := range map[Limits]bool{{}: false, {USD: 5}: true, {Tokens: 5}: true} {
			m, _ := newMeter(t, limits)
			if _, err := m.Begin(post("/model/us.anthropic.claude-x/invoke-with-response-stream", `{}`), host, ""); (err != nil) != refused {
				t.Errorf("%s, under %+v: %v", host, limits, err)
			}
		}
	}
}

func TestOnlySoManyCallsCanOvershoot(t *testing.T) {
	m, _ := newMeter(t, Limits{Tokens: 1})
	var calls []*Call
	for range MaxCalls {
		call, err := m.Begin(post("/v1/messages", `{"model":"gpt-5"}`), "api.test", "")
		if err != nil {
			t.Fatal(err)
		}
		calls = append(calls, call)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := m.Begin(post("/v1/messages", `{"model":"gpt-5"}`).WithContext(ctx), "api.test", ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("one more call did not wait: %v", err)
	}
	_, _ = io.ReadAll(calls[0].Reply(&http.Response{StatusCode: 200}, strings.NewReader(response)))
	calls[0].End()
	if _, err := m.Begin(post("/v1/messages", `{"model":"gpt-5"}`), "api.test", ""); err == nil {
		t.Error("a call was let through after the limit")
	}
}

func TestOwnPrices(t *testing.T) {
	path := filepath.Join(t.TempDir(), PricesName)
	for text, want := range map[string]string{
		"\ufeff[models]\r\nNew = { input = 1, output = 2.5 }\r\n": "",
		"[models]\nnew = { inptu = 1 }":                           "line 2: unknown key",
		"[models]\nnew = { input = -1 }":                          "zero or more",
		"[models]\nnew = { input = nan }":                         "zero or more",
		"[models]\n# caf\xe9":                                     "line 2 is not UTF-8",
		"[models\n":                                               "line 1",
		"version = 2\nnovel = 1":                                  "upgrade jetable",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		prices, err := LoadPrices(path)
		if price, _ := prices.Find("vendor/new-latest"); want == "" && price.Output != 2.5 || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: %+v, %v", text, price, err)
		}
	}
}

// No reply crashes the meter, changes on its way, or earns money back.
func FuzzReply(f *testing.F) {
	for _, c := range replies {
		f.Add(c.text)
	}
	prices, _ := newMeter(f, Limits{})
	f.Fuzz(func(t *testing.T, reply string) {
		m, _ := newMeter(t, Limits{})
		m.prices = prices.prices
		answer(t, m, post("/v1/messages", "{}"), 200, reply)
		if spent := m.Spent(); spent.Tokens < 0 || !(spent.USD >= -1e-6) {
			t.Errorf("spent %+v", spent)
		}
	})
}

// Whatever a budget admits reaches the server as it was sent.
func FuzzRequest(f *testing.F) {
	f.Add("/v1/messages", "", `{"model":"gpt-5"}`)
	f.Add("/models/x:generateContent", "gzip", "\x1f\x8b")
	m, _ := newMeter(f, Limits{USD: 1})
	f.Fuzz(func(t *testing.T, path, encoding, body string) {
		r := post("/", body)
		r.URL.Path = path
		r.Header.Set("Content-Encoding", encoding)
		call, err := m.Begin(r, "api.openai.com", "")
		defer call.End()
		if got, _ := io.ReadAll(r.Body); err == nil && string(got) != body {
			t.Errorf("%q became %q", body, got)
		}
	})
}

func TestASecretIsMeteredAtAnyProvider(t *testing.T) {
	m, _ := newMeter(t, Limits{USD: 1})
	for _, c := range []struct {
		path, encoding, body, secret string
		refused, metered             bool
	}{
		{"/v1/chat/completions", "bogus", `{"model":"gpt-5"}`, "KEY", true, false},
		{"/v1/chat/completions", "", `{"model":"gpt-5","x":NaN}`, "KEY", true, false},
		{"/deployments/mine/chat/completions", "", `{}`, "KEY", false, true},
		{"/me/repo.git/git-receive-pack", "bogus", "PACK", "KEY", false, false},
		{"/survey/responses", "", "a=b", "", false, false},
	} {
		r := post(c.path, c.body)
		r.Header.Set("Content-Encoding", c.encoding)
		call, err := m.Begin(r, "other.test", c.secret)
		if call.End(); (err != nil) != c.refused || (call != nil) != c.metered {
			t.Errorf("%+v: got %v, %v", c, call, err)
		}
	}
}
