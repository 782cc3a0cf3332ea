package sniff

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/cryptobyte"
)

// tape is a connection that reads from one buffer and writes to another.
type tape struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (t *tape) Read(p []byte) (int, error)  { return t.in.Read(p) }
func (t *tape) Write(p []byte) (int, error) { return t.out.Write(p) }

func hello(name string) []byte {
	conn := &tape{in: bytes.NewReader(nil)}
	_ = tls.Client(conn, &tls.Config{ServerName: name, InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}}).Handshake()
	return conn.out.Bytes()
}

func records(handshake []byte, size int) (data []byte) {
	for part := range slices.Chunk(handshake, size) {
		data = append(append(data, 22, 3, 1, byte(len(part)>>8), byte(len(part))), part...)
	}
	return data
}

func TestServerNameHoweverItIsCut(t *testing.T) {
	for _, want := range []string{"ok.test", ""} {
		for _, size := range []int{1, 7, 1 << 14} {
			data := records(hello(want)[5:], size)
			if got, err := ServerName(data); got != want || err != nil || Classify(data) != TLS {
				t.Errorf("in records of %d: %q, %v", size, got, err)
			}
			for end := range data {
				if _, err := ServerName(data[:end]); !errors.Is(err, ErrShort) {
					t.Fatalf("the first %d bytes: %v", end, err)
				}
			}
		}
	}
}

func TestTwoNamesAreAnError(t *testing.T) {
	for _, extensions := range [][][]string{{{"ok.test", "no.test"}}, {{"ok.test"}, {"no.test"}}} {
		var b cryptobyte.Builder
		b.AddUint8(typeClientHello)
		b.AddUint24LengthPrefixed(func(b *cryptobyte.Builder) {
			b.AddBytes(make([]byte, 2+32+1+2+1))
			b.AddUint16LengthPrefixed(func(b *cryptobyte.Builder) {
				for _, names := range extensions {
					var list []byte
					for _, name := range names {
						list = append(append(list, 0, 0, byte(len(name))), name...)
					}
					b.AddBytes(append([]byte{0, extensionServerName, 0, byte(len(list) + 2), 0, byte(len(list))}, list...))
				}
			})
		})
		if name, err := ServerName(records(b.BytesOrPanic(), 1000)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%v: got %q, %v", extensions, name, err)
		}
	}
}

func TestClassify(t *testing.T) {
	for text, want := range map[string]Kind{
		"GET / HTTP/1.1\r\n": HTTP, "\r\nget  /\thttp/1.0\n": HTTP, "PRI * HTTP/2.0\r\n": HTTP,
		"SSH-2.0-x": SSH, "GET key\r\n": Other, "\x00\x00\x00\x08": Other, "\x16\x00\x00\x00\x01\x01": Other,
		"": Undecided, "GET / HT": Undecided, "\x16\x03": Undecided, strings.Repeat("x", MaxBytes): Other,
	} {
		if got := Classify([]byte(text)); got != want {
			t.Errorf("%.40q is %d, want %d", text, got, want)
		}
	}
}

// Where both accept a greeting, Go's TLS server must find the name that we do.
func FuzzServerName(f *testing.F) {
	f.Add(hello("ok.test"))
	f.Add(records(hello("ok.test")[5:], 50))
	f.Fuzz(func(t *testing.T, data []byte) {
		Classify(data)
		name, err := ServerName(data)
		if err != nil {
			return
		}
		_ = tls.Server(&tape{in: bytes.NewReader(data)}, &tls.Config{GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			if h.ServerName != name {
				t.Errorf("we read %q, and a server %q", name, h.ServerName)
			}
			return nil, io.EOF
		}}).Handshake()
	})
}
