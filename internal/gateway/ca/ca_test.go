package ca

import (
	"bytes"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func load(t *testing.T, dir string) *CA {
	t.Helper()
	c, err := LoadOrCreate(dir)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFirstRunsAtOnceShareOneAuthority(t *testing.T) {
	dir := t.TempDir()
	var made [4]*CA
	var wg sync.WaitGroup
	for i := range made {
		wg.Go(func() { made[i], _ = LoadOrCreate(dir) })
	}
	wg.Wait()
	for _, c := range made {
		if c == nil || !bytes.Equal(c.PEM(), load(t, dir).PEM()) {
			t.Fatal("the authorities differ")
		}
	}
	if info, err := os.Stat(filepath.Join(dir, fileName)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key's file: %v, %v", info, err)
	}
}

func TestLeavesVerifyOnALateClock(t *testing.T) {
	c := load(t, t.TempDir())
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.PEM())
	for _, host := range []string{"api.test", "198.51.100.1", strings.Repeat("long.", 40) + "test"} {
		leaf, err := c.Leaf(host)
		if err != nil {
			t.Fatal(err)
		}
		_, err = leaf.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: time.Now().Add(-7 * day)})
		if err != nil || len(leaf.Leaf.AuthorityKeyId) == 0 {
			t.Errorf("%s: %v, authority key identifier %x", host, err, leaf.Leaf.AuthorityKeyId)
		}
	}
}

func TestADamagedAuthorityIsKeptAndReported(t *testing.T) {
	path := filepath.Join(t.TempDir(), fileName)
	if err := os.WriteFile(path, []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := LoadOrCreate(filepath.Dir(path))
	if data, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "remove it") || string(data) != "junk" {
		t.Errorf("got %v, and the file holds %q", err, data)
	}
}

func TestHostRootsTakeCertificatesAndNoKey(t *testing.T) {
	dir := t.TempDir()
	company := load(t, dir)
	before := company.HostRootsFingerprint()
	data, _ := os.ReadFile(filepath.Join(dir, fileName))
	path := filepath.Join(dir, "company.pem")
	if err := os.WriteFile(path, slices.Concat([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("NODE_EXTRA_CA_CERTS", path)
	if roots := HostRoots(); !bytes.Contains(roots, company.PEM()) || bytes.Contains(roots, []byte("PRIVATE")) || company.HostRootsFingerprint() == before {
		t.Error("the roots lack the company's, hold its key, or kept their fingerprint")
	}
	leaf, _ := company.Leaf("ok.test")
	if _, err := leaf.Leaf.Verify(x509.VerifyOptions{Roots: HostPool()}); err != nil {
		t.Errorf("the gateway does not trust what the guest does: %v", err)
	}
}
