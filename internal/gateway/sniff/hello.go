package sniff

import (
	"errors"

	"golang.org/x/crypto/cryptobyte"
)

// RecordHandshake is the first byte of a TLS session.
const RecordHandshake = 22

const (
	typeClientHello     = 1
	extensionServerName = 0
)

// The errors of ServerName.
var (
	ErrShort     = errors.New("the TLS greeting is incomplete")
	ErrMalformed = errors.New("the TLS greeting is malformed")
)

// ServerName returns the name in the ClientHello at the start of data, which
// may span several records. It is empty when the client names none.
func ServerName(data []byte) (string, error) {
	var handshake []byte
	for records := cryptobyte.String(data); ; {
		var (
			kind           uint8
			fragment, body cryptobyte.String
		)
		if !records.ReadUint8(&kind) || !records.Skip(2) || !records.ReadUint16LengthPrefixed(&fragment) {
			if len(data) >= MaxBytes {
				return "", ErrMalformed
			}
			return "", ErrShort
		}
		handshake = append(handshake, fragment...)
		if kind != RecordHandshake || fragment.Empty() || handshake[0] != typeClientHello {
			return "", ErrMalformed
		}
		if message := cryptobyte.String(handshake[1:]); message.ReadUint24LengthPrefixed(&body) {
			if !message.Empty() {
				return "", ErrMalformed
			}
			return helloName(body)
		}
	}
}

func helloName(hello cryptobyte.String) (string, error) {
	const versionAndRandom = 2 + 32
	var session, suites, compressions, extensions cryptobyte.String
	if !hello.Skip(versionAndRandom) || !hello.ReadUint8LengthPrefixed(&session) ||
		!hello.ReadUint16LengthPrefixed(&suites) || !hello.ReadUint8LengthPrefixed(&compressions) {
		return "", ErrMalformed
	}
	if !hello.Empty() && (!hello.ReadUint16LengthPrefixed(&extensions) || !hello.Empty()) {
		return "", ErrMalformed
	}
	var name cryptobyte.String
	for !extensions.Empty() {
		var (
			kind       uint16
			nameType   uint8
			body, list cryptobyte.String
		)
		if !extensions.ReadUint16(&kind) || !extensions.ReadUint16LengthPrefixed(&body) {
			return "", ErrMalformed
		}
		if kind != extensionServerName {
			continue
		}
		// Exactly one name: of two, the server might pick the one we did not check.
		if name != nil || !body.ReadUint16LengthPrefixed(&list) || !body.Empty() || !list.ReadUint8(&nameType) ||
			nameType != 0 || !list.ReadUint16LengthPrefixed(&name) || !list.Empty() || name.Empty() {
			return "", ErrMalformed
		}
	}
	return string(name), nil
}
