package names

import (
	"fmt"
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func query(name string, kind dnsmessage.Type) []byte {
	m := dnsmessage.Message{Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}}}
	packed, _ := m.Pack()
	return packed
}

func TestAnswers(t *testing.T) {
	table := NewTable(Saved{})
	for _, c := range []struct {
		name string
		kind dnsmessage.Type
		want string
	}{
		{"ok.test.", dnsmessage.TypeA, "198.18.0.1"},
		{"OK.Test.", dnsmessage.TypeA, "198.18.0.1"},
		{"other.test.", dnsmessage.TypeA, "198.18.0.2"},
		{"app.localhost.", dnsmessage.TypeA, "127.0.0.1"},
		{"ok.test.", dnsmessage.TypeAAAA, "RCodeSuccess"},
		{"ok.test.", dnsmessage.TypeTXT, "RCodeSuccess"},
		{"2.0.18.198.in-addr.arpa.", dnsmessage.TypePTR, "other.test."},
		{"9.0.18.198.in-addr.arpa.", dnsmessage.TypePTR, "RCodeNameError"},
		{"\x1b[2J.test.", dnsmessage.TypeA, "RCodeNameError"},
		{"127.1.", dnsmessage.TypeA, "RCodeNameError"},
	} {
		var reply dnsmessage.Message
		if err := reply.Unpack(table.Answer(query(c.name, c.kind))); err != nil || reply.ID != 7 {
			t.Fatalf("%q: %v, %+v", c.name, err, reply)
		}
		got := reply.RCode.String()
		for _, answer := range reply.Answers {
			switch body := answer.Body.(type) {
			case *dnsmessage.AResource:
				got = netip.AddrFrom4(body.A).String()
			case *dnsmessage.PTRResource:
				got = body.PTR.String()
			}
		}
		if got != c.want {
			t.Errorf("%q %v: got %s, want %s", c.name, c.kind, got, c.want)
		}
	}
}

func TestTheTableIsBoundedAndNeverConfusesNames(t *testing.T) {
	table := NewTable(Saved{})
	name := func(i int) string { return fmt.Sprintf("h%d.test", i) }
	var given []netip.Addr
	for i := range addresses + MaxNames/2 {
		given = append(given, table.Addr(name(i)))
	}
	table = NewTable(table.Save())
	for age := range 2 * MaxNames {
		i, want := len(given)-1-age, ""
		if age < MaxNames {
			want = name(i)
		}
		if got := table.Name(given[i]); got != want {
			t.Fatalf("%s leads to %q, want %q", given[i], got, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(query("ok.test.", dnsmessage.TypeA))
	f.Add(query("1.0.18.198.in-addr.arpa.", dnsmessage.TypePTR))
	table := NewTable(Saved{Names: []string{"ok.test"}})
	f.Fuzz(func(t *testing.T, message []byte) {
		reply := table.Answer(message)
		var m dnsmessage.Message
		if reply != nil && (m.Unpack(reply) != nil || !m.Response || len(reply) > 600) {
			t.Errorf("%q got the reply %q", message, reply)
		}
	})
}
