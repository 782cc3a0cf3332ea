package meter

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jetable/jetable/internal/host/event"
)

// bytesPerToken is for estimates. English and code come to about four.
const bytesPerToken = 4

// A Call is one request to a model, or one WebSocket of them. The methods of a nil Call do nothing.
type Call struct {
	meter        *Meter
	host, secret string
	asked        string // the model in the request, where that was read
	requestBytes int64
	holdsSlot    bool
	sent         atomic.Bool // the server has the whole request

	mu      sync.Mutex
	reading reading
	charged Spent
	failed  bool // the server answered with an error, which is free
	ended   bool
}

// Watch returns the context for the request to the server.
func (c *Call) Watch(ctx context.Context) context.Context {
	if c == nil {
		return ctx
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteRequest: func(info httptrace.WroteRequestInfo) { c.sent.Store(info.Err == nil) },
	})
}

// Reply returns body, which is decoded, with the meter reading along. Usage is
// charged before the bytes that tell of it are passed on.
func (c *Call) Reply(reply *http.Response, body io.Reader) io.Reader {
	if c == nil {
		return body
	}
	c.sent.Store(true)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failed = reply.StatusCode/100 != 2; c.failed {
		return body
	}
	return &tap{call: c, source: body, stream: strings.Contains(strings.ToLower(reply.Header.Get("Content-Type")), "event-stream")}
}

// Message takes one message of a WebSocket, on which calls follow one another.
func (c *Call) Message(message []byte) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reading.add(message); c.reading.complete && !c.ended {
		c.settle(true)
		c.reading, c.charged = reading{}, Spent{}
	}
}

func (c *Call) take(document []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reading.add(document) && !c.ended {
		c.settle(false)
	}
}

// End closes the account of the call, and reports it.
func (c *Call) End() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return
	}
	c.ended = true
	if c.sent.Load() && !c.failed && (c.reading.counted || cmp.Or(c.reading.model, c.asked) != "") {
		c.settle(true)
	}
	if c.holdsSlot {
		<-c.meter.slots
	}
}

// settle charges what has not been yet. It is called with mu held.
func (c *Call) settle(last bool) {
	r := c.reading
	estimated := last && !r.complete && (r.counted || !r.failed)
	if estimated {
		// The provider bills a call that was cut short, though it never says how much.
		if !r.counted {
			r.tokens.input = c.requestBytes / bytesPerToken
		}
		r.tokens.output = max(r.tokens.output, r.deltaBytes/bytesPerToken)
	}
	prices, _ := c.meter.prices() // under a budget, New has seen them load
	price, priced := prices.Find(r.model)
	if !priced {
		price, priced = prices.Find(c.asked)
	}
	assumed := false
	if !priced {
		price, assumed = prices.Highest(cmp.Or(c.asked, r.model), c.host)
	}
	now := Spent{Tokens: r.tokens.total(), USD: price.cost(r.tokens)}
	c.meter.charge(now.Tokens-c.charged.Tokens, now.USD-c.charged.USD)
	c.charged = now
	if !last || now.Tokens == 0 {
		return
	}
	model := cmp.Or(r.model, c.asked)
	c.meter.events.Record(event.Event{Usage: &event.Usage{
		Secret: c.secret, Model: model[:min(len(model), 200)],
		Input: r.tokens.input, CacheRead: r.tokens.cacheRead, CacheWrite: r.tokens.cacheWrite, Output: r.tokens.output,
		USD: now.USD, Priced: priced || assumed, Assumed: assumed, Estimated: estimated,
	}})
}

// tap gathers the documents of a reply: the data of each event, or else the whole.
type tap struct {
	call   *Call
	source io.Reader
	stream bool
	begun  bool

	line, data []byte
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.source.Read(p)
	if !t.begun && n > 0 {
		// Some servers send events under another type, or none. No JSON starts so.
		t.begun, t.stream = true, t.stream || p[0] == 'e' || p[0] == 'd' || p[0] == ':'
	}
	if t.stream {
		for part := range bytes.Lines(p[:n]) {
			if t.line = bounded(t.line, part); part[len(part)-1] == '\n' {
				t.endLine()
			}
		}
	} else {
		t.data = bounded(t.data, p[:n])
	}
	if err != nil {
		t.endLine()
		t.endLine()
	}
	return n, err
}

func (t *tap) endLine() {
	line := bytes.TrimRight(t.line, "\r\n")
	if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
		t.data = bounded(bounded(t.data, data), []byte("\n"))
	} else if len(line) == 0 && len(t.data) > 0 {
		t.call.take(t.data)
		t.data = t.data[:0]
	}
	t.line = t.line[:0]
}

// bounded appends up to MaxBody. What is cut off will not parse, and is then estimated.
func bounded(buf, more []byte) []byte {
	return append(buf, more[:min(len(more), MaxBody-len(buf))]...)
}
