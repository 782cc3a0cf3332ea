// Package names is the guest's name server. It gives every name a made-up
// address and asks nobody, so a lookup carries nothing out of the sandbox, and
// a connection to that address says which name the guest meant.
//
// Queries are distrusted: the table is bounded, and holds only valid host names.
package names

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	// MaxNames is how many names are remembered. The oldest gives way.
	MaxNames = 1 << 15

	// Addresses come from 198.18.0.0/15, which is reserved for benchmarks. There
	// are more than names, so one that is forgotten is not soon given out again.
	firstAddress = 198<<24 | 18<<16 + 1
	addresses    = 1<<17 - 2
)

// Saved is a Table's content, for a guest that will remember its addresses.
type Saved struct {
	// Forgotten counts the names that came before Names.
	Forgotten uint64   `json:"forgotten"`
	Names     []string `json:"names"`
}

// A Table pairs names with addresses.
type Table struct {
	// Records, if set, finds a name's SRV or TXT records.
	Records func(name string, kind dnsmessage.Type) []dnsmessage.ResourceBody

	mu     sync.Mutex
	saved  Saved
	serial map[string]uint64
}

// NewTable returns a table that goes on from saved, which may be zero.
func NewTable(saved Saved) *Table {
	t := &Table{saved: Saved{Forgotten: saved.Forgotten}, serial: map[string]uint64{}}
	for _, name := range saved.Names {
		t.add(name)
	}
	return t
}

// Save returns the table's content.
func (t *Table) Save() Saved {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Saved{Forgotten: t.saved.Forgotten, Names: slices.Clone(t.saved.Names)}
}

// Addr returns the address of name, which is as rule.Name returns it.
func (t *Table) Addr(name string) netip.Addr {
	t.mu.Lock()
	defer t.mu.Unlock()
	serial, ok := t.serial[name]
	if !ok {
		serial = t.add(name)
	}
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], firstAddress+uint32(serial%addresses))
	return netip.AddrFrom4(b)
}

func (t *Table) add(name string) uint64 {
	s := &t.saved
	if len(s.Names) == MaxNames {
		delete(t.serial, s.Names[0])
		s.Names = s.Names[1:]
		s.Forgotten++
	}
	t.serial[name] = s.Forgotten + uint64(len(s.Names))
	s.Names = append(s.Names, name)
	return t.serial[name]
}

// Name returns the name that addr was given to, or "".
func (t *Table) Name(addr netip.Addr) string {
	if !addr.Is4() {
		return ""
	}
	offset := uint64(binary.BigEndian.Uint32(addr.AsSlice()) - firstAddress)
	if offset >= addresses {
		return ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := (offset + addresses - t.saved.Forgotten%addresses) % addresses; i < uint64(len(t.saved.Names)) {
		return t.saved.Names[i]
	}
	return ""
}
