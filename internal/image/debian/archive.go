// Package debian fetches packages without apt, for a host that has none.
//
// Mirrors are distrusted. A package is believed through its digest in an index,
// the index through its digest in a release file, and that through Debian's signature.
package debian

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ulikunitz/xz"
)

// Suite is the release of Debian that images are made of.
const Suite = "trixie"

// An Archive is where packages come from.
type Archive struct {
	// Mirrors may each hold Suite, or its security updates.
	Mirrors []string
	Keys    openpgp.EntityList
	// AllowExpired is for a mirror that stands still on purpose.
	AllowExpired bool
}

var errMissing = errors.New("the mirror does not have it")

// Index returns the newest version of each package for arch.
func (a Archive) Index(ctx context.Context, arch string) (Index, error) {
	index := Index{}
	for _, suite := range []string{Suite, Suite + "-security"} {
		for _, mirror := range a.Mirrors {
			mirror = strings.TrimSuffix(mirror, "/")
			signed, err := get(ctx, mirror+"/dists/"+suite+"/InRelease", 4<<20)
			if errors.Is(err, errMissing) {
				continue
			}
			if err == nil {
				err = a.read(ctx, index, mirror, suite, arch, signed)
			}
			if err != nil {
				return nil, fmt.Errorf("%s of %s: %w", suite, mirror, err)
			}
			break
		}
		if len(index) == 0 {
			return nil, fmt.Errorf("no mirror among %q has Debian %s; set JETABLE_DEBIAN_MIRROR to one that does", a.Mirrors, Suite)
		}
	}
	return index, nil
}

func (a Archive) read(ctx context.Context, index Index, mirror, suite, arch string, signed []byte) error {
	release, err := a.verify(signed, suite)
	if err != nil {
		return err
	}
	listed := map[string]file{}
	for line := range strings.Lines(release["SHA256"]) {
		if words := strings.Fields(line); len(words) == 3 {
			size, _ := strconv.ParseInt(words[1], 10, 64)
			listed[words[2]] = file{mirror + "/dists/" + suite + "/" + words[2], words[0], size}
		}
	}
	name := "main/binary-" + arch + "/Packages"
	packed, err := listed[name+".gz"].fetch(ctx) // larger, but much quicker to unpack
	if errors.Is(err, errMissing) {
		packed, err = listed[name+".xz"].fetch(ctx)
	}
	if err != nil {
		return err
	}
	unpacked, err := decompress(packed)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(unpacked)
	index.add(mirror, string(text))
	return err
}

// verify returns the fields of a release file, from the signed part only.
func (a Archive) verify(signed []byte, suite string) (map[string]string, error) {
	block, _ := clearsign.Decode(signed)
	if block == nil {
		return nil, errors.New("its release file is not signed")
	}
	if _, err := block.VerifySignature(a.Keys, nil); err != nil {
		return nil, fmt.Errorf("its release file does not have Debian's signature (%w); check this computer's clock, or use another mirror", err)
	}
	release := fields(string(block.Plaintext))
	if release["Codename"] != suite {
		return nil, fmt.Errorf("its release file is that of %q", release["Codename"])
	}
	if text := release["Valid-Until"]; text != "" && !a.AllowExpired {
		if until, err := time.Parse("Mon, 2 Jan 2006 15:04:05 MST", text); err != nil || time.Now().After(until) {
			return nil, fmt.Errorf("its release file expired on %s; check this computer's clock, or use another mirror", text)
		}
	}
	return release, nil
}

// A file is one that something signed vouches for.
type file struct {
	url, sha256 string
	size        int64
}

func (f file) fetch(ctx context.Context) ([]byte, error) {
	if f.url == "" {
		return nil, errMissing
	}
	data, err := get(ctx, f.url, f.size)
	if err == nil && fmt.Sprintf("%x", sha256.Sum256(data)) != f.sha256 {
		return nil, fmt.Errorf("%s is not the file that Debian signed for; try again, or use another mirror", f.url)
	}
	return data, err
}

func get(ctx context.Context, url string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(response.Body, limit))
	case http.StatusNotFound, http.StatusForbidden:
		return nil, fmt.Errorf("%s: %w", url, errMissing)
	}
	return nil, fmt.Errorf("%s: status %d", url, response.StatusCode)
}

func decompress(data []byte) (io.Reader, error) {
	switch r := bytes.NewReader(data); {
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return gzip.NewReader(r)
	case bytes.HasPrefix(data, []byte("\xfd7zXZ")):
		return xz.NewReader(r)
	default:
		return r, nil
	}
}
