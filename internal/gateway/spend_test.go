package gateway_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"testing"

	"golang.org/x/net/websocket"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/event"
)

const prompt = `{"model":"claude-sonnet-4-5","stream":true}`

// answerCompressed streams a reply of 1,000 tokens in and 500 out, which costs $0.0105.
func answerCompressed(w http.ResponseWriter, r *http.Request) {
	if body, _ := io.ReadAll(r.Body); string(body) != prompt {
		w.WriteHeader(http.StatusTeapot)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Content-Encoding", "gzip")
	z := gzip.NewWriter(w)
	defer z.Close()
	_, _ = io.WriteString(z, `data: {"type":"message_start","message":{"model":"claude-sonnet-4-5-20250929","usage":{"input_tokens":1000,"output_tokens":1}}}`+
		"\n\n"+`data: {"type":"message_delta","usage":{"output_tokens":500}}`+"\n\n")
}

func (w *world) usage() []event.Usage {
	w.must(w.gateway.Close())
	return recorded(w, func(e event.Event) *event.Usage { return e.Usage })
}

func TestALimitStopsFurtherCalls(t *testing.T) {
	for flag, policy := range map[string]gateway.Policy{"--max-tokens": {MaxTokens: 2000}, "--budget": {BudgetUSD: 0.02}} {
		t.Run(flag, func(t *testing.T) {
			w := newWorld(t)
			api := w.net.Site("api.test", http.HandlerFunc(answerCompressed))
			w.start(gateway.Config{Secrets: []gateway.Secret{apiKey}, Policy: policy})
			call := func(status int) string {
				return w.want(status, "POST https://api.test/v1/messages?beta=true", prompt, "X-Api-Key", apiKey.Placeholder, "Accept-Encoding", "gzip").text
			}
			w.wantIn(call(200)+call(200), "message_delta")
			w.wantIn(call(400), `"type":"error"`, flag)
			want := event.Usage{Secret: "KEY", Model: "claude-sonnet-4-5-20250929", Input: 1000, Output: 500, USD: 0.0105, Priced: true}
			if got := w.usage(); len(got) != 2 || got[0] != want || len(api.Requests()) != 2 {
				t.Errorf("recorded %+v for %d requests", got, len(api.Requests()))
			}

			state := w.gateway.State()
			w.start(gateway.Config{Secrets: []gateway.Secret{apiKey}, Policy: policy, State: &state})
			call(400)
		})
	}
}

func TestALimitRefusesAModelHostThatCannotBeMetered(t *testing.T) {
	w := newWorld(t)
	w.start(gateway.Config{Policy: gateway.Policy{Allow: []string{"api.anthropic.com"}, MaxTokens: 1000}})
	w.wantClosed("api.anthropic.com:443")
	w.wantRefusal("api.anthropic.com", "metered")
}

func TestCallsOverAWebSocketAreMeteredOrRefused(t *testing.T) {
	w := newWorld(t)
	w.withKey(websocket.Handler(func(conn *websocket.Conn) {
		for range 2 {
			_ = websocket.Message.Send(conn, `{"type":"response.completed","response":{"model":"gpt-5","usage":{"input_tokens":70,"output_tokens":30}}}`)
		}
	}).ServeHTTP)
	conn, err := w.socket("/v1/responses")
	w.must(err)
	_, err = io.ReadAll(conn)
	w.must(err)
	if got := w.usage(); len(got) != 2 || got[1].Input != 70 || got[1].Output != 30 {
		t.Errorf("recorded %+v", got)
	}

	w.start(gateway.Config{Secrets: []gateway.Secret{apiKey}, Policy: gateway.Policy{MaxTokens: 1000}})
	w.want(426, "GET https://api.test/v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket")
}
