package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"testing"

	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/internal/settings/rule"
)

type eventList []event.Event

func (l *eventList) Record(e event.Event) { *l = append(*l, e) }

func TestAFloodCannotFillTheLogOrHideAHost(t *testing.T) {
	var events eventList
	l := newLogbook(&events)
	host := func(i int) rule.Target { return rule.Target{Name: fmt.Sprintf("h%d.test", i), Port: 443} }
	for i := range 2 * (MaxRefusals + MaxRepeats) {
		l.refused(host(i), refusef("no"))
	}
	if limit := MaxRefusals + 1 + MaxRepeats; len(events) != limit {
		t.Errorf("%d events, want %d", len(events), limit)
	}
	events = nil
	for i := range MaxDestinations {
		if first, again := l.allowed(host(i)), l.allowed(host(i)); first != nil || again != nil {
			t.Fatalf("host %d was refused", i)
		}
	}
	if l.allowed(host(-1)) == nil || len(events) != MaxDestinations {
		t.Errorf("%d hosts were recorded, and one more must be refused", len(events))
	}
}

func TestAFloodCannotMakeAConnectionLookFailed(t *testing.T) {
	var events eventList
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	g, err := New(Config{Events: &events})
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	address := netip.MustParseAddrPort(listener.Addr().String())
	target := rule.Target{Name: "drop.test", Port: address.Port()}
	_, _ = g.connect(t.Context(), target, route{}, errors.New("it is down"))
	for range MaxRepeats + 1 {
		g.log.refused(rule.Target{Name: "flood.test"}, refusef("no"))
	}
	conn, err := g.connect(t.Context(), target, route{addrs: []netip.Addr{address.Addr()}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = g.connect(t.Context(), target, route{}, errors.New("it is down again"))
	made := 0
	for _, e := range events {
		if n := e.Network; n.Unreached {
			made--
		} else if n.Allowed && n.Reason == "" {
			made++
		}
	}
	if made != 1 {
		t.Errorf("the events add up to %d connections, and one was made", made)
	}
}

// What comes out is whole messages, which pass a second time unchanged.
func FuzzWebSocketFrames(f *testing.F) {
	f.Add([]byte("\x01\x02he\x89\x01p\x80\x03llo"))
	f.Add([]byte("\x82\x7e\x00\x02hi\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, frames []byte) {
		once, _ := io.ReadAll(newMessageReader(bytes.NewReader(frames), func([]byte) {}))
		twice, err := io.ReadAll(newMessageReader(bytes.NewReader(once), func([]byte) {}))
		if err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%q became %q, then %q, %v", frames, once, twice, err)
		}
	})
}
