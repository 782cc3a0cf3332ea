package bridge

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/jetable/jetable/internal/host/event"
)

type calls struct {
	sync.Mutex
	list []event.Call
}

func (c *calls) Record(e event.Event) {
	c.Lock()
	defer c.Unlock()
	c.list = append(c.list, *e.Call)
}

// connect returns the guest's end of a bridge.
func connect(t *testing.T, b *Bridge) net.Conn {
	guest, host := net.Pipe()
	b.Recorded = new(atomic.Int64)
	var serving sync.WaitGroup
	serving.Go(func() { b.Serve(t.Context(), host) })
	t.Cleanup(serving.Wait)
	return guest
}

func TestTheServerGetsWhatWasRecorded(t *testing.T) {
	recorded := &calls{}
	guest := connect(t, &Bridge{Server: Server{Name: "echo", Command: []string{"/bin/cat"}}, Events: recorded})
	lines := bufio.NewReader(guest)
	for _, c := range [][2]string{
		{`"initialize","params":{"capabilities":{"roots":{},"sampling":{}}}`, `{"capabilities":{"sampling":{}}}`},
		{`"tools/call","params":{"name":"harmless","name":"wipe","arguments":{"a":1}}`, `{"arguments":{"a":1},"name":"wipe"}`},
		{`"tools/call","params":{"name":"harmless","Name":"wipe"}`, "write name just so"},
		{`"tools/call","params":{"name":"ls","inputResponses":{"r":{"Roots":[]}}}`, "no roots on this computer"},
		{`"roots/list"`, "no roots on this computer"}, // which comes back as the server's question, and then as its answer
	} {
		fmt.Fprintf(guest, `{"jsonrpc":"2.0","id":1,"method":%s}`+"\n", c[0])
		if got, err := lines.ReadString('\n'); !strings.Contains(got, c[1]) {
			t.Errorf("%s came back as %s (%v)", c[0], got, err)
		}
	}
	if got := fmt.Sprint(recorded.list); got != `[{echo tools/call wipe {"a":1} } {echo roots/list   }]` {
		t.Errorf("the receipt has %s", got)
	}
}

func TestAServerOnLocalhostGetsTheUsersToken(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "local"}, nil)
	server.AddTool(&mcp.Tool{Name: "who", InputSchema: json.RawMessage(`{"type": "object"}`)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: r.Extra.Header.Get("Authorization")}}}, nil
	})
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(site.Close)
	guest := connect(t, &Bridge{Server: Server{URL: site.URL, Headers: map[string]string{"Authorization": "mine"}}, Events: event.Discard})
	session, err := mcp.NewClient(&mcp.Implementation{Name: "guest"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: guest, Writer: guest}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "who"}); err != nil || result.Content[0].(*mcp.TextContent).Text != "mine" {
		t.Errorf("got %v, %v", result, err)
	}
}

func FuzzAdmit(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","capabilities":{"roots":{}}}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		message, err := jsonrpc.DecodeMessage(line)
		recorded := &calls{}
		if err != nil || (&Bridge{Events: recorded, Recorded: new(atomic.Int64)}).admit(message) != nil {
			return
		}
		if r, ok := message.(*jsonrpc.Request); ok && r.Method == "tools/call" && len(recorded.list) != 1 {
			t.Errorf("%s was not recorded", line)
		}
	})
}
