// Package mask blanks secrets out of what servers send to the guest. Each byte
// of a secret becomes an asterisk, so lengths stay true.
//
// The guest may choose much of what a server echoes, and how it is cut up. So a
// secret is found across reads, and whether bytes are held back never depends
// on more than its first few.
package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	// MinLength is the length below which a value is too likely to occur by chance to be masked.
	MinLength = 6
	// head is how much of a secret must be seen before a stream waits for the
	// rest. Waiting on less would stall conversations by chance.
	head = 4
)

// A Masker knows the spellings of some secrets. The zero Masker knows none.
type Masker struct {
	needles [][]byte // longest first
}

// With returns a Masker that also knows value: plain, in base64 and hex, and escaped for URLs and JSON.
func (m Masker) With(value string) Masker {
	if len(value) < MinLength {
		return m
	}
	quoted, _ := json.Marshal(value)
	escaped := string(quoted[1 : len(quoted)-1])
	spellings := []string{
		value, url.QueryEscape(value), url.PathEscape(value), hex.EncodeToString([]byte(value)),
		escaped, strings.ReplaceAll(escaped, "/", `\/`),
	}
	// Within longer base64, the value starts at one of three offsets. Keep the
	// characters that do not depend on its neighbours.
	for offset := range 3 {
		padded := append(make([]byte, offset), value...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			spellings = append(spellings, encoding.EncodeToString(padded)[(offset*8+5)/6:len(padded)*8/6])
		}
	}
	needles := slices.Clone(m.needles)
	for _, s := range spellings {
		if !slices.ContainsFunc(needles, func(n []byte) bool { return string(n) == s }) {
			needles = append(needles, []byte(s))
		}
	}
	slices.SortFunc(needles, func(a, b []byte) int { return len(b) - len(a) })
	return Masker{needles}
}

// Bytes masks data in place.
func (m Masker) Bytes(data []byte) {
	for _, needle := range m.needles {
		for rest := data; ; {
			i := bytes.Index(rest, needle)
			if i < 0 {
				break
			}
			for j := range needle {
				rest[i+j] = '*'
			}
			rest = rest[i+len(needle):]
		}
	}
}

// String returns s masked.
func (m Masker) String(s string) string {
	data := []byte(s)
	m.Bytes(data)
	return string(data)
}

// Header masks the values of h, and drops a field whose very name is a secret.
func (m Masker) Header(h http.Header) {
	for name, values := range h {
		for i, value := range values {
			values[i] = m.String(value)
		}
		lower := bytes.ToLower([]byte(name))
		if slices.ContainsFunc(m.needles, func(n []byte) bool { return len(n) <= len(lower) && bytes.Contains(lower, bytes.ToLower(n)) }) {
			delete(h, name)
		}
	}
}

// undecided returns how many bytes at the end of data may be the start of a
// secret. No secret holds a control character, so a line's end decides.
func (m Masker) undecided(data []byte) int {
	longest := 0
	for _, needle := range m.needles {
		tail := data[max(0, len(data)-len(needle)+1):]
		tail = tail[bytes.LastIndexFunc(tail, func(r rune) bool { return r < ' ' })+1:]
		if i := bytes.Index(tail, needle[:head]); i >= 0 {
			longest = max(longest, len(tail)-i)
		}
	}
	return longest
}

// Reader returns r masked. It passes data on as it comes. Of a secret that is
// cut just after its start, up to three bytes get through.
func (m Masker) Reader(r io.Reader) io.Reader {
	if len(m.needles) == 0 {
		return r
	}
	return &reader{masker: m, source: r, buf: make([]byte, 0, 32<<10+len(m.needles[0]))}
}

type reader struct {
	masker Masker
	source io.Reader
	err    error

	// buf[:next] was passed on, buf[next:ready] may be, and the rest is undecided.
	buf         []byte
	next, ready int
}

func (r *reader) Read(p []byte) (int, error) {
	for r.next == r.ready && r.err == nil {
		r.fill()
	}
	n := copy(p, r.buf[r.next:r.ready])
	if r.next += n; r.next == r.ready {
		return n, r.err
	}
	return n, nil
}

func (r *reader) fill() {
	// Keep the last bytes passed on, in which a secret may have begun.
	drop := max(0, r.next-(head-1))
	r.buf = r.buf[:copy(r.buf, r.buf[drop:])]
	r.next -= drop

	var n int
	n, r.err = r.source.Read(r.buf[len(r.buf):cap(r.buf)])
	r.buf = r.buf[:len(r.buf)+n]
	r.masker.Bytes(r.buf)
	r.ready = len(r.buf)
	if !errors.Is(r.err, io.EOF) {
		r.ready = max(r.next, r.ready-r.masker.undecided(r.buf))
	}
}
