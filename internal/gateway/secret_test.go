package gateway_test

import (
	"bufio"
	"compress/gzip"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/test/fixture/internet"
)

const value = "sk-dummy-0123456789/abcdef+"

var (
	apiKey = gateway.Secret{Name: "KEY", Hosts: []string{"api.test"}, Placeholder: gateway.Placeholder(value), Value: value}
	bearer = "Bearer " + apiKey.Placeholder
)

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

// withKey serves api.test, which has the secret.
func (w *world) withKey(handler http.HandlerFunc, protocols ...string) *internet.Server {
	server := w.net.Site("api.test", handler, protocols...)
	w.start(gateway.Config{Secrets: []gateway.Secret{apiKey}})
	return server
}

func TestASecretGoesOnlyInAuthenticationHeaders(t *testing.T) {
	w := newWorld(t)
	api := w.withKey(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	p := apiKey.Placeholder
	for _, c := range []struct{ header, sent, want string }{
		{"Authorization", bearer, "Bearer " + value},
		{"Authorization", "token " + p, "token " + value},
		{"Authorization", basic("user:" + p), basic("user:" + value)},
		{"Authorization", basic(p + ":"), basic(value + ":")},
		{"X-Api-Key", p, value},
		{"X-Goog-Api-Key", p, value},
		{"Private-Token", p, value},
		{"Authorization", "Basic " + p, ""},
		{"Authorization", "Bearer x" + p, ""},
		{"Authorization", "Bearer other", ""},
		{"User-Agent", p, ""},
		{"Idempotency-Key", p, ""},
		{"Cookie", "key=" + p, ""},
	} {
		if c.want == "" {
			c.want = c.sent
		}
		r := w.want(200, "POST https://api.test/?key="+p, p, c.header, c.sent)
		if got := api.Last(); got.Header.Get(c.header) != c.want || got.Target != "/?key="+p || r.text != p {
			t.Errorf("%s: %s arrived as %+v, with the body %q", c.header, c.sent, got, r.text)
		}
	}
	if uses := recorded(w, func(e event.Event) *event.Secret { return e.Secret }); len(uses) != 7 || uses[0] != (event.Secret{Name: "KEY", Host: "api.test"}) {
		t.Errorf("recorded %+v", uses)
	}
}

func TestASecretGoesOnlyToItsHostOverVerifiedTLS(t *testing.T) {
	w := newWorld(t)
	api, other := w.net.Site("api.test", internet.Text("")), w.net.Site("other.test", internet.Text(""))
	w.start(gateway.Config{Secrets: []gateway.Secret{apiKey}, Policy: gateway.Policy{Allow: []string{"other.test"}, Inspect: true}})
	w.want(200, "GET https://other.test/", "", "Authorization", bearer)
	w.want(200, "GET http://api.test/", "", "Authorization", bearer)

	w.net.Point("api.test", w.net.Addr("other.test").String())
	w.wantIn(w.want(502, "GET https://api.test/", "", "Authorization", bearer).text, "certificate")

	w.net.Point("api.test", "198.51.100.200")
	unknown := internet.New(t).TLS("api.test")
	w.net.TCP("api.test", 443, func(conn net.Conn) {
		if got, _ := io.ReadAll(tls.Server(conn, unknown)); len(got) > 0 {
			t.Errorf("a server with an unknown authority got %q", got)
		}
	})
	w.wantIn(w.want(502, "GET https://api.test/", "", "Authorization", bearer).text, "unknown authority")

	if seen := fmt.Sprint(api.Requests(), other.Requests()); strings.Contains(seen, value) {
		t.Errorf("the secret went astray: %s", seen)
	}
}

func TestASecretDoesNotWidenRules(t *testing.T) {
	w := newWorld(t)
	api := w.net.Site("api.test", internet.Text(""))
	w.start(gateway.Config{Secrets: []gateway.Secret{apiKey}, Policy: gateway.Policy{Allow: []string{"GET api.test"}}})
	w.want(200, "GET https://api.test/", "", "Authorization", bearer)
	w.want(403, "POST https://api.test/", "", "Authorization", bearer)

	narrow := apiKey
	narrow.Hosts = []string{"api.test/mine"}
	w.start(gateway.Config{Secrets: []gateway.Secret{narrow}, Policy: gateway.Policy{Allow: []string{"api.test"}}})
	for path, want := range map[string]string{"/mine/x": "Bearer " + value, "/theirs": bearer} {
		if w.want(200, "GET https://api.test"+path, "", "Authorization", bearer); api.Last().Header.Get("Authorization") != want {
			t.Errorf("%s got %+v", path, api.Last())
		}
	}
	w.want(403, "GET https://api.test/mine/x", "", "Authorization", bearer, "X-Original-URL", "/theirs")
}

func echoSecret(w http.ResponseWriter, r *http.Request) {
	got := r.Header.Get("Authorization")
	w.Header().Set("X-Echo", got)
	switch r.URL.Path {
	case "/gzip":
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		_, _ = io.WriteString(z, got)
		_ = z.Close()
	case "/drip":
		for i := range got {
			_, _ = io.WriteString(w, got[i:i+1])
			w.(http.Flusher).Flush()
		}
	case "/trailer":
		w.Header().Set("Trailer", "X-Announced")
		_, _ = io.WriteString(w, got)
		w.Header().Set("X-Announced", got)
		w.Header().Set(http.TrailerPrefix+"X-Late", got)
	case "/early":
		w.WriteHeader(http.StatusEarlyHints)
		_, _ = io.WriteString(w, got)
	case "/base64":
		_ = json.NewEncoder(w).Encode([]byte("x" + got))
	default:
		_, _ = io.WriteString(w, got)
	}
}

func TestAnEchoDoesNotHandTheSecretBack(t *testing.T) {
	w := newWorld(t)
	w.withKey(echoSecret)
	for _, h2 := range []bool{true, false} {
		client := w.newClient(h2)
		for _, path := range []string{"/", "/gzip", "/drip", "/trailer", "/early", "/base64"} {
			for _, credential := range []string{bearer, basic("user:" + apiKey.Placeholder)} {
				if path == "/base64" && credential != bearer {
					continue // twice encoded
				}
				var seen strings.Builder
				ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
					fmt.Fprint(&seen, h)
					return nil
				}})
				request, _ := http.NewRequestWithContext(ctx, "GET", "https://api.test"+path, nil)
				request.Header.Set("Authorization", credential)
				request.Header.Set("Accept-Encoding", "br, gzip")
				r, err := client.Do(request)
				w.must(err)
				body, err := io.ReadAll(r.Body)
				w.must(err)
				w.must(r.Body.Close())
				fmt.Fprint(&seen, r.Header, r.Trailer, string(body))
				if !strings.Contains(string(body), "********") || strings.Contains(seen.String(), value[4:12]) || strings.Contains(seen.String(), basic("user:" + value)[18:30]) {
					t.Errorf("%s over %s: the guest saw %s", path, r.Proto, seen.String())
				}
			}
		}
	}
	w.must(w.gateway.Close())
	if log, _ := json.Marshal([]any{w.events, w.gateway.State(), fmt.Sprint(apiKey)}); strings.Contains(string(log), value[:12]) {
		t.Errorf("the secret is in %s", log)
	}
}

func TestAReplyThatCannotBeSearchedIsWithheld(t *testing.T) {
	w := newWorld(t)
	w.withKey(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/garbled" {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, r.Header.Get("X-Api-Key")+"\r\n\r\n")
			_ = conn.Close()
			return
		}
		w.Header().Set("Content-Encoding", "br")
		_, _ = io.WriteString(w, "opaque")
	}, "http/1.1")
	w.wantIn(w.want(502, "GET https://api.test/", "").text, "cannot read")
	if text := w.want(502, "GET https://api.test/garbled", "", "X-Api-Key", apiKey.Placeholder).text; strings.Contains(text+fmt.Sprint(w.decisions()), value) {
		t.Errorf("the error quotes the secret: %s", text)
	}
}

// Each side waits for the other's last message, so any buffering would hang the test.
func TestStreamsBothWaysWithTrailers(t *testing.T) {
	for _, protocol := range []string{"h2", "http/1.1"} {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			api := w.withKey(func(w http.ResponseWriter, r *http.Request) {
				controller := http.NewResponseController(w)
				_ = controller.EnableFullDuplex()
				w.Header().Set("Content-Type", "application/grpc")
				_ = controller.Flush()
				for buf := make([]byte, 100); ; {
					n, err := r.Body.Read(buf)
					_, _ = w.Write(buf[:n])
					if _ = controller.Flush(); err != nil {
						break
					}
				}
				w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
			}, protocol)
			body, send := io.Pipe()
			request, _ := http.NewRequest("POST", "https://api.test/Service/Chat", body)
			request.Header.Set("Authorization", bearer)
			request.Header.Set("Te", "trailers")
			r, err := w.client.Do(request)
			w.must(err)
			defer r.Body.Close()
			for _, message := range []string{"\x00\x00\x00\x00\x02hi", "ends like the secret starts: sk-", "data: " + apiKey.Placeholder + "\n\n"} {
				_, err := io.WriteString(send, message)
				w.must(err)
				got := make([]byte, len(message))
				if _, err := io.ReadFull(r.Body, got); err != nil || string(got) != message {
					t.Fatalf("got %q, %v; want %q", got, err, message)
				}
			}
			w.must(send.Close())
			_, err = io.ReadAll(r.Body)
			w.must(err)
			got := api.Last()
			if r.ProtoMajor != 2 || r.Trailer.Get("Grpc-Status") != "0" || (got.Proto == "HTTP/2.0") != (protocol == "h2") || got.Header.Get("Te") != "trailers" {
				t.Errorf("the guest got %s with trailers %v; the server got %+v", r.Proto, r.Trailer, got)
			}
		})
	}
}

func (w *world) socket(path string) (*websocket.Conn, error) {
	config, err := websocket.NewConfig("wss://api.test"+path, "https://api.test")
	w.must(err)
	config.Header.Set("Authorization", bearer)
	config.Header.Set("Sec-WebSocket-Extensions", "permessage-deflate")
	w.trust.ServerName = "api.test"
	return websocket.NewClient(config, tls.Client(w.dial("tcp", "api.test:443"), w.trust))
}

func TestWebSocket(t *testing.T) {
	w := newWorld(t)
	api := w.withKey(websocket.Handler(func(conn *websocket.Conn) {
		for message := ""; websocket.Message.Receive(conn, &message) == nil; {
			_ = websocket.Message.Send(conn, strings.ReplaceAll(message, "KEY", conn.Request().Header.Get("Authorization")))
		}
	}).ServeHTTP)
	conn, err := w.socket("/")
	w.must(err)
	for sent, want := range map[string]string{
		"hello": "hello", "KEY": "Bearer " + strings.Repeat("*", len(value)),
		strings.Repeat("m", 300): strings.Repeat("m", 300), strings.Repeat("l", 70_000): strings.Repeat("l", 70_000),
	} {
		var got string
		w.must(websocket.Message.Send(conn, sent))
		if w.must(websocket.Message.Receive(conn, &got)); got != want {
			t.Errorf("got %.80q, want %.80q", got, want)
		}
	}
	if h := api.Last().Header; h.Get("Authorization") != "Bearer "+value || h.Get("Sec-WebSocket-Extensions") != "" {
		t.Errorf("the server got %v", h)
	}
}

func TestASecretSplitOverWebSocketFragments(t *testing.T) {
	w := newWorld(t)
	w.withKey(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"+
			"\x01\x05%s"+"\x89\x04ping"+"\x80%c%s", value[:5], len(value)-5, value[5:])
	})
	conn := w.tls("api.test:443", "api.test")
	_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: api.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	got, _ := io.ReadAll(bufio.NewReader(conn))
	if want := fmt.Sprintf("\r\n\r\n\x89\x04ping\x81%c%s", len(value), strings.Repeat("*", len(value))); !strings.HasSuffix(string(got), want) {
		t.Errorf("got %q", got)
	}
}

func TestPlaceholderKeepsOnlyAKnownPrefix(t *testing.T) {
	for value, prefix := range map[string]string{"sk-ant-api03-abcdef": "sk-ant-api03-jetable", "ghp_abcdef": "ghp_jetable", "abcdef-ghi": "jetable"} {
		if got := gateway.Placeholder(value); !strings.HasPrefix(got, prefix) || got == gateway.Placeholder(value) {
			t.Errorf("the placeholder of %q is %q", value, got)
		}
	}
}
