package names

import (
	"encoding/binary"
	"io"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/jetable/jetable/internal/settings/rule"
)

const (
	ttl         = 60 // seconds
	maxQuery    = 4096
	maxDatagram = 512
	idle        = 10 * time.Second
)

// Answer returns the reply to a DNS message, or nil if it is no query. Only A, PTR, SRV
// and TXT questions have answers; for the rest the name exists, and has none.
func (t *Table) Answer(query []byte) []byte { return t.answer(query, maxDatagram) }

// Waits reports whether the answer to a query may take a lookup.
func Waits(query []byte) bool {
	var parser dnsmessage.Parser
	_, _ = parser.Start(query)
	question, _ := parser.Question()
	return question.Type == dnsmessage.TypeSRV || question.Type == dnsmessage.TypeTXT
}

func (t *Table) answer(query []byte, most int) []byte {
	var parser dnsmessage.Parser
	head, err := parser.Start(query)
	if err != nil || head.Response {
		return nil
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: head.ID, Response: true, OpCode: head.OpCode,
		Authoritative: true, RecursionDesired: head.RecursionDesired, RecursionAvailable: true,
	}}
	if question, err := parser.Question(); err != nil {
		reply.RCode = dnsmessage.RCodeFormatError
	} else if reply.Questions = []dnsmessage.Question{question}; head.OpCode != 0 || question.Class != dnsmessage.ClassINET {
		reply.RCode = dnsmessage.RCodeNotImplemented
	} else if bodies, exists := t.lookUp(question); !exists {
		reply.RCode = dnsmessage.RCodeNameError
	} else {
		for _, body := range bodies {
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: ttl}, Body: body})
		}
	}
	packed, err := reply.Pack()
	if len(packed) > most {
		reply.Truncated, reply.Answers = true, nil
		packed, err = reply.Pack()
	}
	if err != nil {
		return nil
	}
	return packed
}

func (t *Table) lookUp(question dnsmessage.Question) (bodies []dnsmessage.ResourceBody, exists bool) {
	name, err := rule.Name(question.Name.String())
	if err != nil {
		return nil, false
	}
	if reversed, ok := strings.CutSuffix(name, ".in-addr.arpa"); ok {
		parts := strings.Split(reversed, ".")
		slices.Reverse(parts)
		addr, _ := netip.ParseAddr(strings.Join(parts, "."))
		owner := t.Name(addr)
		pointer, err := dnsmessage.NewName(owner + ".")
		if owner == "" || err != nil || question.Type != dnsmessage.TypePTR {
			return nil, owner != ""
		}
		return append(bodies, &dnsmessage.PTRResource{PTR: pointer}), true
	}
	switch {
	case t.Records != nil && (question.Type == dnsmessage.TypeSRV || question.Type == dnsmessage.TypeTXT):
		return t.Records(name, question.Type), true
	case question.Type != dnsmessage.TypeA:
		return nil, true
	case name == "localhost" || strings.HasSuffix(name, ".localhost"):
		return append(bodies, &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}), true
	}
	return append(bodies, &dnsmessage.AResource{A: t.Addr(name).As4()}), true
}

// Serve answers queries over TCP until the guest stops asking.
func (t *Table) Serve(conn net.Conn) {
	buf := make([]byte, maxQuery)
	for {
		_ = conn.SetDeadline(time.Now().Add(idle))
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil || size > maxQuery {
			return
		}
		if _, err := io.ReadFull(conn, buf[:size]); err != nil {
			return
		}
		reply := t.answer(buf[:size], math.MaxUint16)
		if reply == nil {
			return
		}
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}
