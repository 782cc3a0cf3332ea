// Package ca is the certificate authority that guests trust for the hosts whose
// TLS the gateway opens, and the host's own trust, in the forms a guest needs.
// The authority's key never leaves the host, and only guests trust it.
package ca

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
)

const (
	fileName = "authority-v1.pem" // the certificate, then its key

	day          = 24 * time.Hour
	lifetime     = 20 * 365 * day
	leafLifetime = 90 * day
	backdate     = 30 * day // for a guest whose clock lags, as after the host slept

	// maxLeaves bounds the cache, whose names the guest may choose.
	maxLeaves = 512
)

// A CA signs certificates for any name.
type CA struct {
	dir  string
	cert *x509.Certificate
	key  *ecdsa.PrivateKey

	mu      sync.Mutex
	leafKey *ecdsa.PrivateKey // made on first use
	leaves  map[string]*tls.Certificate
}

// LoadOrCreate returns the authority kept in dir. Two processes that call it
// at once get the same one.
func LoadOrCreate(dir string) (*CA, error) {
	path := filepath.Join(dir, fileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = create(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the sandboxes' certificate authority: %w", err)
	}
	pair, err := tls.X509KeyPair(data, data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; remove it, and jetable makes a new one", path, err)
	}
	key, ok := pair.PrivateKey.(*ecdsa.PrivateKey)
	if !ok || !pair.Leaf.IsCA || time.Now().After(pair.Leaf.NotAfter) {
		return nil, fmt.Errorf("%s is not a usable authority; remove it, and jetable makes a new one", path)
	}
	return &CA{dir: dir, cert: pair.Leaf, key: key, leaves: map[string]*tls.Certificate{}}, nil
}

func create(path string) ([]byte, error) {
	lock, err := disk.Lock(context.Background(), path+".lock", nil)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if data, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		// Clients look an issuer up by name, so no two authorities share one.
		Subject:               pkix.Name{Organization: []string{"jetable"}, CommonName: "jetable sandbox CA " + rand.Text()[:8]},
		NotBefore:             time.Now().Add(-backdate),
		NotAfter:              time.Now().Add(lifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	data := append(encode(cert), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})...)
	return data, disk.WriteFile(path, data, 0o600)
}

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// PEM is the authority's certificate, without its key.
func (c *CA) PEM() []byte { return encode(c.cert.Raw) }

// Leaf returns a server certificate for host, a name or an IP address. It has
// the key identifiers and usages that strict clients, such as Python 3.13, ask for.
func (c *CA) Leaf(host string) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if leaf := c.leaves[host]; leaf != nil && time.Until(leaf.Leaf.NotAfter) > day {
		return leaf, nil
	}
	if c.leafKey == nil {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		c.leafKey = key
	}
	public, err := x509.MarshalPKIXPublicKey(c.leafKey.Public())
	if err != nil {
		return nil, err
	}
	id := sha256.Sum256(public)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: host[:min(len(host), 64)]},
		NotBefore:             time.Now().Add(-backdate),
		NotAfter:              time.Now().Add(leafLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		SubjectKeyId:          id[:20],
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, c.cert, c.leafKey.Public(), c.key)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	if len(c.leaves) >= maxLeaves {
		clear(c.leaves)
	}
	c.leaves[host] = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: c.leafKey, Leaf: parsed}
	return c.leaves[host], nil
}
