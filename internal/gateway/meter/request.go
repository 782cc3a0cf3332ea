package meter

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// MaxBody bounds a request that is read under a limit, and a reply or event that is searched for usage.
const MaxBody = 64 << 20

// SellsTokens reports whether host is a model API, where any POST may cost money.
func SellsTokens(host string) bool {
	return slices.Contains([]string{
		"api.anthropic.com", "api.openai.com", "chatgpt.com", "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "openrouter.ai",
	}, host) || strings.HasSuffix(host, "aiplatform.googleapis.com") ||
		strings.Contains(host, "bedrock") && endsWith(host, ".amazonaws.com", ".amazonaws.com.cn", ".api.aws")
}

func endsWith(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

// isModelCall reports whether the reply to a POST on a cleaned path tells its usage.
func isModelCall(path string) bool {
	return endsWith(path, "/v1/messages", "/responses", "/responses/compact", "/completions", "/embeddings",
		":generatecontent", ":streamgeneratecontent", ":rawpredict", ":streamrawpredict")
}

// isBedrocks reports whether a path is that of a call to Bedrock, at any host. Its replies are in a form that is not read.
func isBedrocks(path string) bool {
	return strings.Contains(path, "/model/") && endsWith(path, "/invoke", "/invoke-with-response-stream", "/converse", "/converse-stream")
}

// isFree reports whether a POST to a model API costs nothing: counting tokens, or an agent's housekeeping.
func isFree(path string) bool {
	return endsWith(path, "/count_tokens", "/input_tokens", ":counttokens") ||
		strings.HasPrefix(path, "/api/") && !strings.HasPrefix(path, "/api/v1/") || strings.HasPrefix(path, "/v1internal:")
}

// Begin admits a request to host, made with the named secret. It returns nil if
// that is no model call, and a *Stop if it may not be made. Under a limit it
// reads the body, and puts the same bytes back.
func (m *Meter) Begin(r *http.Request, host, secret string) (*Call, error) {
	cleaned := strings.ToLower(path.Clean("/" + r.URL.Path))
	socket := r.Header.Get("Upgrade") != ""
	if !socket && (r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions || r.Method == http.MethodDelete) {
		return nil, nil
	}
	if !isModelCall(cleaned) {
		if m.MustSee(host) && (socket || !isFree(cleaned)) || m.limited() && isBedrocks(cleaned) {
			return nil, stopf("a spending limit is set, and the cost of %.20s %.80s cannot be metered", r.Method, r.URL.Path)
		}
		return nil, nil
	}
	call := &Call{meter: m, host: host, secret: secret, asked: modelInPath(cleaned), requestBytes: max(r.ContentLength, 0)}
	if !m.limited() {
		if secret == "" && !SellsTokens(host) {
			return nil, nil // or any server could have the host gather its replies
		}
		return call, nil
	}
	if socket {
		// Calls on an open socket could not be stopped. This status makes Codex use HTTP.
		return nil, &Stop{"a spending limit is set, so model calls must use HTTP, not a WebSocket", http.StatusUpgradeRequired}
	}
	select {
	case m.slots <- struct{}{}:
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	call.holdsSlot = true
	isModel, err := call.admit(r, host)
	if err != nil || !isModel {
		<-m.slots
		return nil, err
	}
	return call, nil
}

// admit holds the request against the limits.
func (c *Call) admit(r *http.Request, host string) (isModel bool, err error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxBody+1))
	if err != nil {
		return false, err
	}
	if len(body) > MaxBody {
		return false, stopf("a spending limit is set, and the request is larger than %d MiB", MaxBody>>20)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	// A map, since a struct would also take "Model" for "model", which the server does not.
	var fields map[field]json.RawMessage
	plain, err := decodeAll(r.Header.Get("Content-Encoding"), body)
	if err == nil {
		err = json.Unmarshal(plain, &fields)
	}
	// The server may read what this cannot, and bill the secret's owner.
	if err != nil && (SellsTokens(host) || c.secret != "") {
		return false, stopf("a spending limit is set, and the request is not JSON that can be read")
	}
	if c.requestBytes = int64(len(plain)); c.asked == "" {
		_ = json.Unmarshal(fields["model"], &c.asked)
	}
	// This is another service with a path of the same name, or one that chooses the model itself.
	unnamed := c.asked == "" && !SellsTokens(host)
	if unnamed && c.secret == "" {
		return false, nil
	}
	if err := c.meter.exhausted(); err != nil {
		return false, err
	}
	if string(fields["background"]) == "true" {
		return false, stopf("a spending limit is set, and a call in the background cannot be metered")
	}
	if c.meter.limits.USD > 0 && !unnamed {
		prices, _ := c.meter.prices()
		_, known := prices.Find(c.asked)
		if _, assumed := prices.Highest(c.asked, host); !known && !assumed {
			return false, stopf("a budget is set, and the model %.80q has no price; add it to prices.toml in jetable's configuration folder", c.asked)
		}
	}
	return true, nil
}

// A field is a key of a request. Those that admit does not read all become
// the empty one, so that millions of them take no room.
type field string

func (f *field) UnmarshalText(key []byte) error {
	if *f = ""; string(key) == "model" || string(key) == "background" {
		*f = field(key)
	}
	return nil
}

// modelInPath finds the model in Gemini's /models/NAME:verb.
func modelInPath(cleaned string) string {
	dir, last := path.Split(cleaned)
	if name, _, ok := strings.Cut(last, ":"); ok && strings.HasSuffix(dir, "/models/") {
		return name
	}
	return ""
}

func decodeAll(encoding string, body []byte) ([]byte, error) {
	if encoding == "" {
		return body, nil
	}
	r, err := Decode(encoding, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, MaxBody))
}

// Decode undoes a Content-Encoding as the data comes. It reads nothing until it is read.
func Decode(encoding string, r io.Reader) (io.ReadCloser, error) {
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "identity":
		return io.NopCloser(r), nil
	case "gzip", "x-gzip":
		return &lazyReader{open: func() (io.Reader, error) { return gzip.NewReader(r) }}, nil
	case "deflate":
		return &lazyReader{open: func() (io.Reader, error) { return zlib.NewReader(r) }}, nil
	case "zstd":
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, fmt.Errorf("the body has the encoding %.40q, which jetable cannot read", encoding)
}

// lazyReader puts off reading a format's header, which a stream may be slow to send.
type lazyReader struct {
	open   func() (io.Reader, error)
	reader io.Reader
	err    error
}

func (l *lazyReader) Read(p []byte) (int, error) {
	if l.open != nil {
		l.reader, l.err = l.open()
		l.open = nil
	}
	if l.err != nil {
		return 0, l.err
	}
	return l.reader.Read(p)
}

func (l *lazyReader) Close() error { return nil }
