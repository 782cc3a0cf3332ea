package ca

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
)

// keychains are where macOS keeps certificates. The zero value has none.
type keychains struct {
	// program is security(1).
	program string
	// roots has Apple's own. added has whatever was ever imported, trusted or not.
	roots, added string
	// settings is the file that says which of those the administrator trusts.
	settings string
}

// trusted returns PEM.
func (k keychains) trusted() []byte {
	if k.program == "" {
		return nil
	}
	bundle := k.export(k.roots)
	for der := range certificates(k.export(k.added)) {
		if k.verifies(der) {
			bundle = append(bundle, encode(der)...)
		}
	}
	return bundle
}

func (k keychains) export(keychain string) []byte {
	out, _ := exec.Command(k.program, "find-certificate", "-a", "-p", keychain).Output()
	return out
}

// verifies asks the system whether it trusts an authority, with no use of the network.
func (k keychains) verifies(der []byte) bool {
	f, err := os.CreateTemp("", "jetable-*.pem")
	if err != nil {
		return false
	}
	defer os.Remove(f.Name())
	defer f.Close()
	_, err = f.Write(encode(der))
	return err == nil && exec.Command(k.program, "verify-cert", "-l", "-L", "-R", "offline", "-c", f.Name()).Run() == nil
}

// digest stands for what is trusted. Asking is slow, so the answer is kept in dir until a
// file changes, which a keychain also does for such things as the password of a new Wi-Fi.
func (k keychains) digest(dir string) string {
	if k.program == "" {
		return ""
	}
	cache, stamp := filepath.Join(dir, "keychains"), stamps(k.roots, k.added, k.settings)
	known, _ := os.ReadFile(cache)
	if digest, ok := strings.CutPrefix(string(known), stamp); ok && len(digest) == 2*sha256.Size {
		return digest
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(k.trusted()))
	_ = disk.WriteFile(cache, []byte(stamp+digest), 0o600) // or else it is asked again
	return digest
}
