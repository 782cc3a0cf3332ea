package receipt

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/event"
)

func TestAConnectionThatFailedIsNotReached(t *testing.T) {
	w := create(t, t.TempDir(), Header{Project: "/p"})
	defer w.Close()
	allow := func(host string) {
		w.Record(event.Event{Network: &event.Network{Host: host, Port: 443, Allowed: true}})
	}
	fail := func(host string, unreached bool) {
		w.Record(event.Event{Network: &event.Network{Host: host, Port: 443, Allowed: true, Reason: "trouble", Unreached: unreached}})
	}
	w.Record(event.Event{Network: &event.Network{Host: "down.test", Port: 443, Remedy: "down.test"}})
	for _, host := range []string{"down.test", "down.test", "flaky.test", "uncounted.test"} {
		allow(host)
		fail(host, true)
	}
	allow("flaky.test")
	allow("hung-up.test")
	fail("hung-up.test", false)
	w.Record(event.Event{Traffic: &event.Traffic{Host: "uncounted.test", Port: 443, Sent: 9}})

	r := report(t, w)
	var got []string
	for _, h := range slices.Concat(r.Network, r.Unreached) {
		got = append(got, fmt.Sprint(h.Host, " ", h.Allowed, h.Unreached, h.Count))
	}
	if want := []string{
		"down.test false false 1", "flaky.test true false 1", "hung-up.test true false 1", "uncounted.test true false 1",
		"down.test true true 2", "flaky.test true true 1", "uncounted.test true true 1",
	}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
	if lines := r.Summary(); len(lines) != 3 || !strings.HasPrefix(lines[0], "reached 3 hosts in") || lines[1] != "could not reach down.test:443" {
		t.Errorf("%q", lines)
	}
}

func TestAFloodOfHostsCannotMakeOneLookUnreached(t *testing.T) {
	w := create(t, t.TempDir(), Header{Project: "/p"})
	defer w.Close()
	w.limits.others = 1
	reach := func(host string) {
		w.Record(event.Event{Network: &event.Network{Host: host, Port: 443, Allowed: true}})
		w.Record(event.Event{Traffic: &event.Traffic{Host: host, Port: 443, Sent: 9}})
	}
	reach("flood.test")
	w.Record(event.Event{Network: &event.Network{Host: "drop.test", Port: 443, Allowed: true}})
	w.Record(event.Event{Network: &event.Network{Host: "drop.test", Port: 443, Allowed: true, Reason: "down", Unreached: true}})
	reach("drop.test")
	w.Record(event.Event{Exit: &event.Exit{}})
	if never := report(t, w).neverReached(); len(never) > 0 {
		t.Errorf("%q took data, and is said to have failed", never)
	}
}
