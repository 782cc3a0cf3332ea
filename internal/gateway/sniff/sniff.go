// Package sniff tells from the first bytes that the guest sends which protocol
// a connection speaks, and which name a TLS client asks for. The bytes are
// distrusted: what two parsers could read in two ways is an error.
package sniff

import (
	"bytes"
	"regexp"
	"sync"
)

// A Kind is a protocol.
type Kind int

// The kinds. Undecided means that more bytes are needed.
const (
	Undecided Kind = iota
	TLS
	HTTP
	SSH
	Other
)

// MaxBytes is how much is looked at: a ClientHello or a request line must fit.
const MaxBytes = 64 << 10

// requestLine is as lax as the laxest server, so that none takes for HTTP what we do not.
var requestLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^\S+\s.*\sHTTP/\d`) })

// Classify says which protocol starts with data.
func Classify(data []byte) Kind {
	if len(data) > 0 && data[0] == RecordHandshake {
		switch {
		case len(data) < 6:
			return Undecided
		case data[1] == 3 && data[5] == typeClientHello:
			return TLS
		}
		return Other
	}
	if bytes.HasPrefix(data, []byte("SSH-")) {
		return SSH
	}
	line, _, whole := bytes.Cut(bytes.TrimLeft(data, "\r\n \t"), []byte("\n"))
	binary := bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\r' })
	switch {
	case whole && requestLine().Match(line):
		return HTTP
	case whole || binary || len(data) >= MaxBytes:
		return Other
	}
	return Undecided
}
