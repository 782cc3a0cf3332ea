package template

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/settings"
)

// An upload is known by the hash that its client gives, which is not that of the archive, and so cannot be
// checked. It is only ever used for the tenant that sent it.
func (s shelf) file(hash string) string { return filepath.Join(s.dir, "files", hash) }

func checkHash(hash string) error {
	if len(hash) != 64 || strings.Trim(hash, "0123456789abcdef") != "" {
		return service.Invalid.Errorf("the hash of files must be 64 hex digits, and is %.80q", hash)
	}
	return nil
}

func (b Build) sign(hash string) string {
	mac := hmac.New(sha256.New, []byte(b.Ticket))
	_, _ = io.WriteString(mac, hash)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// Offer reports whether the tenant's files of that hash are here, and returns a signature that lets
// its holder replace them. That holds until the template's builds that wait now have started.
func (b *Builder) Offer(t service.Tenant, templateID, hash string) (present bool, signature string, err error) {
	if err := errors.Join(b.unable, checkHash(hash)); err != nil {
		return false, "", err
	}
	s := b.shelfOf(t.Name)
	all, err := s.builds(templateID)
	var signatures []string
	for _, build := range all {
		if build.Status == Waiting { // the request does not say which it is for
			signatures = append(signatures, build.sign(hash))
		}
	}
	if err == nil && signatures == nil {
		err = service.NotFound.Errorf("template %.64q has no build that waits for files", templateID)
	}
	return hostpath.Exists(s.file(hash)), strings.Join(signatures, "-"), err
}

// Signer returns the tenant for whom Offer gave a signature.
func (b *Builder) Signer(owner, templateID, hash, signature string) (service.Tenant, error) {
	if name, err := settings.ParseName(owner); err == nil && name == owner && b.unable == nil && service.IsID(templateID) && checkHash(hash) == nil {
		all, _ := b.shelfOf(owner).builds(templateID)
		signatures := strings.SplitN(signature, "-", maxActive)
		for _, build := range all {
			if build.Status == Waiting && slices.ContainsFunc(signatures, func(given string) bool { return service.Same(given, build.sign(hash)) }) {
				return b.service.As(owner), nil
			}
		}
	}
	return service.Tenant{}, service.Unauthorized.Errorf("the address of this upload is wrong, or its build has started")
}

const (
	// maxFiles is the most uploads that a tenant has stored.
	maxFiles = 10_000
	// UploadPatience is how long an upload may send nothing. Its caller sees to that.
	UploadPatience = time.Minute
	// roomEvery is how much of an upload is written between looks at the disk, which others fill meanwhile.
	roomEvery = 1 << 20
)

// Upload stores an archive of a known size, whole or not at all.
func (b *Builder) Upload(ctx context.Context, t service.Tenant, hash string, size int64, content io.Reader) error {
	var part *os.File
	err := b.locked(ctx, t.Name, func(s shelf) (err error) {
		if stored, _ := os.ReadDir(s.file("")); len(stored) >= maxFiles {
			return service.OverQuota.Errorf("this key's templates have %d uploads; delete one", maxFiles)
		}
		if err := b.checkRoom(size); err != nil {
			return err
		}
		if err := t.Fits(ctx, size); err != nil {
			return err
		}
		if err := os.MkdirAll(s.file(""), 0o700); err != nil {
			return err
		}
		if part, err = os.CreateTemp(s.file(""), ".part-*"); err != nil {
			return err
		}
		return part.Truncate(size) // so that the next upload counts all of this one
	})
	if part != nil {
		defer os.Remove(part.Name())
		defer b.hold(t.Name, part)()
	}
	if err != nil {
		return err
	}
	for left := size; left > 0; left -= roomEvery {
		if err := b.checkRoom(left); err != nil {
			return err
		}
		if _, err := io.CopyN(part, content, min(left, roomEvery)); err != nil {
			if _, ours := errors.AsType[*fs.PathError](err); ours {
				return err
			}
			return inside.BadBody(err)
		}
	}
	if err := part.Sync(); err != nil {
		return err
	}
	whole := b.shelfOf(t.Name).file(hash)
	return errors.Join(os.Rename(part.Name(), whole), disk.Sync(filepath.Dir(whole)))
}

// archive reads an upload as a tar file, whether or not it was gzipped.
func archive(f io.Reader) (io.Reader, error) {
	in := bufio.NewReader(f)
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		return gzip.NewReader(in)
	}
	return in, nil
}
