package ca

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/wire"
)

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAGuestKeepsItsBundleUnlessTheHostHasOne(t *testing.T) {
	dir := t.TempDir()
	authority, system := load(t, t.TempDir()), load(t, t.TempDir())
	for _, variable := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"} {
		t.Setenv(variable, "")
	}
	usual := systemBundles
	defer func() { systemBundles = usual }()
	systemBundles = []string{write(t, filepath.Join(dir, "empty"), nil), filepath.Join(dir, "bundle")}
	isBundle := func(f wire.File) bool { return f.Path == guestBundle }
	if files := authority.GuestFiles(); len(files) != 1 || isBundle(files[0]) {
		t.Errorf("with no roots: %v", files)
	}
	write(t, systemBundles[1], system.PEM())
	files := authority.GuestFiles()
	if i := slices.IndexFunc(files, isBundle); i < 0 || !bytes.Equal(files[i].Data, slices.Concat(system.PEM(), authority.PEM())) {
		t.Errorf("with roots: %v", files)
	}
}

func TestOnlyWhatAKeychainTrustsCounts(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	apple, company, stray := load(t, "a").PEM(), load(t, "b").PEM(), load(t, "c").PEM()
	const security = `#!/bin/sh
echo >>asked
for last; do :; done
case $1 in find-certificate) cat "$last" ;; verify-cert) cmp -s "$last" settings ;; esac
`
	k := keychains{write(t, "./security", []byte(security)), write(t, "roots", apple), write(t, "added", company), write(t, "settings", company)}
	first := k.digest(dir)
	_ = os.Remove("asked")
	if k.digest(dir) != first || os.Remove("asked") == nil {
		t.Error("the answer was not kept")
	}
	change := func(path string, data []byte) { _ = os.Chtimes(write(t, path, data), time.Time{}, time.Unix(1, 0)) }
	change(k.added, slices.Concat(stray, company))
	if !bytes.Equal(k.trusted(), slices.Concat(apple, company)) || k.digest(dir) != first {
		t.Error("a certificate that is not trusted counts")
	}
	change(k.settings, nil)
	if !bytes.Equal(k.trusted(), apple) || k.digest(dir) == first {
		t.Error("a certificate that is no longer trusted counts")
	}
}
