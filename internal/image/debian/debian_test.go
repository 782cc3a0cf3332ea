package debian

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() *openpgp.Entity {
	return must(openpgp.NewEntity("archive", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
}

func compress(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(data))
	must(0, w.Close())
	return packed.Bytes()
}

// A mirror is signed by key, and has a kernel of the given version in each suite that it is given.
type mirror struct {
	fstest.MapFS
	key *openpgp.Entity
}

func (m mirror) add(suite, version, header string) {
	var data bytes.Buffer
	files := tar.NewWriter(&data)
	must(0, files.AddFS(fstest.MapFS{
		"boot/vmlinuz-" + version:                     {Data: []byte("kernel")},
		"usr/lib/modules/" + version + "/k/net.ko":    {Data: []byte("\x00depends=net-b,a,builtin\x00")},
		"usr/lib/modules/" + version + "/k/net_b.ko":  {Data: []byte("\x00depends=a\x00")},
		"usr/lib/modules/" + version + "/k/a.ko":      {Data: []byte("\x00depends=\x00")},
		"usr/lib/modules/" + version + "/k/unused.ko": {},
	}))
	must(0, files.Close())
	deb := fmt.Appendf(nil, "!<arch>\n%-48s%-10d`\nodd\n%-48s%-10d`\n%s", "debian-binary", 3, "data.tar", data.Len(), data.Bytes())
	m.MapFS["pool/"+version+".deb"] = &fstest.MapFile{Data: deb}
	index := compress(fmt.Appendf(nil, "Package: linux-image-cloud-amd64\nVersion: %s\nFilename: pool/%[1]s.deb\nSize: %d\nSHA256: %x\n\n", version, len(deb), sha256.Sum256(deb)))
	m.MapFS["dists/"+suite+"/main/binary-amd64/Packages.gz"] = &fstest.MapFile{Data: index}

	var release bytes.Buffer
	w := must(clearsign.Encode(&release, m.key.PrivateKey, nil))
	fmt.Fprintf(w, "Codename: %s\n%sSHA256:\n %x %d main/binary-amd64/Packages.gz\n", suite, header, sha256.Sum256(index), len(index))
	must(0, w.Close())
	m.MapFS["dists/"+suite+"/InRelease"] = &fstest.MapFile{Data: release.Bytes()}
}

// kernel fetches from a sound mirror that tamper has had its way with.
func kernel(t *testing.T, tamper func(mirror)) (fs.FS, error) {
	m := mirror{fstest.MapFS{}, newKey()}
	m.add(Suite, "6.9", "")
	m.add(Suite+"-security", "6.10", "Valid-Until: Fri, 01 Jan 2100 00:00:00 UTC\n")
	tamper(m)
	server := httptest.NewServer(http.FileServerFS(m))
	defer server.Close()
	index, err := Archive{Mirrors: []string{server.URL + "/other", server.URL}, Keys: openpgp.EntityList{m.key}}.Index(t.Context(), "amd64")
	if err != nil {
		return nil, err
	}
	return index.Kernel(t.Context(), "amd64", []string{"net", "builtin"})
}

func TestTheNewestKernelIsFetched(t *testing.T) {
	files, err := kernel(t, func(mirror) {})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(files, "usr/lib/modules/6.10/modules.dep"); string(got) != "k/net.ko: k/net_b.ko k/a.ko\n" {
		t.Errorf("%q, %v", got, err)
	}
}

func TestWhatDebianDidNotSignIsRefused(t *testing.T) {
	const release = "dists/" + Suite + "/InRelease"
	replace := func(path, old, next string) func(mirror) {
		return func(m mirror) { m.MapFS[path].Data = bytes.Replace(m.MapFS[path].Data, []byte(old), []byte(next), 1) }
	}
	for _, c := range []struct {
		want   string
		tamper func(mirror)
	}{
		{"not the file that Debian signed for", replace("pool/6.10.deb", "kernel", "forged")},
		{"not the file that Debian signed for", replace("dists/"+Suite+"/main/binary-amd64/Packages.gz", "\x1f\x8b", "xx")},
		{"does not have Debian's signature", replace(release, "SHA256:\n", "Added: line\nSHA256:\n")},
		{"does not have Debian's signature", func(m mirror) { mirror{m.MapFS, newKey()}.add(Suite, "7.0", "") }},
		{"not signed", replace(release, "-----BEGIN PGP SIGNED MESSAGE-----", "")},
		{"is that of", func(m mirror) { m.add("older", "5.0", ""); m.MapFS[release] = m.MapFS["dists/older/InRelease"] }},
		{"expired", func(m mirror) { m.add(Suite, "6.9", "Valid-Until: Sat, 1 Jan 2000 00:00:00 UTC\n") }},
		{"JETABLE_DEBIAN_MIRROR", func(m mirror) { delete(m.MapFS, release) }},
	} {
		if _, err := kernel(t, c.tamper); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTheKeysAreDebians(t *testing.T) {
	var got []string
	for _, key := range Keys() {
		got = append(got, fmt.Sprintf("%X", key.PrimaryKey.Fingerprint))
	}
	if !slices.Equal(got, []string{
		"04B54C3CDCA79751B16BC6B5225629DF75B188BD", "5E04A1E3223A19A20706E20F9904613D4CCE68C6", "41587F7DB8C774BCCF131416762F67A0B2C39DE4",
	}) {
		t.Error(got)
	}
}
