package ca

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// HostRoots returns, as PEM, each certificate that the host trusts: the
// system's, and those of SSL_CERT_FILE, SSL_CERT_DIR and NODE_EXTRA_CA_CERTS.
// Whatever else those files hold, such as a private key, is left out. A file
// that cannot be read adds nothing, as for the programs that these variables are meant for.
func HostRoots() []byte {
	sources := [][]byte{hostKeychains.trusted()}
	for _, path := range rootFiles() {
		sources = append(sources, readRegular(path))
	}
	for _, dir := range rootDirs() {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			sources = append(sources, readRegular(filepath.Join(dir, entry.Name())))
		}
	}
	var bundle []byte
	seen := map[string]bool{}
	for _, source := range sources {
		for der := range certificates(source) {
			if !seen[string(der)] {
				seen[string(der)] = true
				bundle = append(bundle, encode(der)...)
			}
		}
	}
	return bundle
}

// HostRootsFingerprint changes when HostRoots does, and is quick enough for every start.
func (c *CA) HostRootsFingerprint() string {
	h := sha256.New()
	for _, path := range rootFiles() {
		h.Write(readRegular(path))
	}
	fmt.Fprint(h, stamps(rootDirs()...), hostKeychains.digest(c.dir))
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// stamps says when each of the paths that exist was changed.
func stamps(paths ...string) string {
	var text strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&text, path, info.ModTime().UnixNano())
		}
	}
	return text.String()
}

// HostPool is what the gateway verifies servers against: see HostRoots.
func HostPool() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, path := range rootFiles() {
		pool.AppendCertsFromPEM(bytes.TrimPrefix(readRegular(path), []byte("\ufeff")))
	}
	return pool
}

// systemBundles are where systems keep what they trust. The first that has anything counts.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt",                // Debian, Ubuntu, Arch
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", // Fedora, RHEL
	"/etc/pki/tls/certs/ca-bundle.crt",                  // the same, until Fedora 44
	"/etc/ssl/ca-bundle.pem",                            // openSUSE
	"/etc/ssl/cert.pem",                                 // Alpine, macOS
}

func rootFiles() []string {
	var files []string
	for _, path := range systemBundles {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			files = append(files, path)
			break
		}
	}
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		if path := os.Getenv(variable); path != "" && (len(files) == 0 || path != files[len(files)-1]) {
			files = append(files, path)
		}
	}
	return files
}

func rootDirs() []string { return filepath.SplitList(os.Getenv("SSL_CERT_DIR")) }

// readRegular does not wait on a pipe, nor read a device for ever.
func readRegular(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}

// certificates yields the DER of each well-formed certificate in a PEM file.
func certificates(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if len(data) >= 3 && string(data[:3]) == "\ufeff" {
			data = data[3:]
		}
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "CERTIFICATE" {
				continue
			}
			// Java refuses a whole store for one bad entry.
			if _, err := x509.ParseCertificate(block.Bytes); err == nil && !yield(block.Bytes) {
				return
			}
		}
	}
}
