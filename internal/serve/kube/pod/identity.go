package pod

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// An Identity is one end's private key. The servers share one. Each pod makes
// its own, which never leaves its memory.
type Identity struct {
	// Public is the key that the other end must know, in hexadecimal.
	Public string
	cert   tls.Certificate
}

// NewSeed returns the secret that makes a new Identity.
func NewSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed)
	return seed
}

// NewIdentity returns the Identity of a seed.
func NewIdentity(seed []byte) (Identity, error) {
	if len(seed) != ed25519.SeedSize {
		return Identity{}, fmt.Errorf("a key has %d bytes, and this one has %d", ed25519.SeedSize, len(seed))
	}
	key := ed25519.NewKeyFromSeed(seed)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	return Identity{hex.EncodeToString(key.Public().(ed25519.PublicKey)), tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}}, err
}

var errStranger = errors.New("the other end does not have the expected key")

// toward configures either end of a connection that only the holder of peer's private key can have the other end of.
func (i Identity) toward(peer string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{i.cert}, SessionTicketsDisabled: true,
		// There is no authority and no name to verify. The handshake proves the key, and the key is all that counts.
		InsecureSkipVerify: true, ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if key, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); !ok || hex.EncodeToString(key) != peer {
				return errStranger
			}
			return nil
		},
	}
}

// announcement begins the line of a pod's log that has its public key. Servers
// read the log through the Kubernetes API, which vouches for whose it is.
const announcement = "this pod's public key is "

// KeyIn returns the key in the start of a pod's log, once it is there.
func KeyIn(log string) (key string, ok bool) {
	for line := range strings.Lines(log) {
		if key, ok := strings.CutPrefix(line, announcement); ok {
			return strings.CutSuffix(key, "\n")
		}
	}
	return "", false
}
