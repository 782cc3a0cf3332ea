package npm

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// The archive's paths start from prefix. Its last file is the script that
// completes the installation, so an archive that was cut short installs nothing.
const (
	prefix     = "/usr/local"
	modules    = "lib/node_modules"
	completion = modules + "/.complete"
)

// Archive writes the package to w as the tar archive that Script reads.
func (s Source) Archive(ctx context.Context, spec string, w io.Writer) error {
	packages, err := s.resolve(ctx, spec)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	out := tar.NewWriter(buffered)
	root := path.Join(modules, packages[0].name)
	var native []string
	for i, m := range packages {
		dir := root
		if i > 0 {
			dir = path.Join(root, "node_modules", m.name)
		}
		found, err := s.unpack(ctx, m, dir, out)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		native = append(native, found...)
	}
	script := packages[0].completion(path.Join(prefix, root), native)
	if err := out.WriteHeader(&tar.Header{Name: completion, Mode: 0o600, Size: int64(len(script))}); err != nil {
		return err
	}
	if _, err := io.WriteString(out, script); err != nil {
		return err
	}
	if err := out.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// unpack copies a package's regular files to dir in out, and checks its digest. It returns where the guest will have its compiled programs.
func (s Source) unpack(ctx context.Context, m manifest, dir string, out *tar.Writer) (native []string, err error) {
	body, err := s.get(ctx, m.Dist.Tarball)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	digest, kind := sha512.New(), "sha512-"
	if m.sha256 {
		digest, kind = sha256.New(), "sha256-"
	}
	raw := bufio.NewReaderSize(io.TeeReader(body, digest), 256<<10)
	plain, err := gzip.NewReader(raw)
	if err != nil {
		return nil, err
	}
	for in := tar.NewReader(plain); ; {
		header, err := in.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		_, name, _ := strings.Cut(header.Name, "/")
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(name) {
			continue
		}
		entry := &tar.Header{Name: path.Join(dir, name), Size: header.Size, Mode: header.Mode&0o755 | 0o644, ModTime: header.ModTime.Truncate(time.Second)}
		if err := out.WriteHeader(entry); err != nil {
			return nil, err
		}
		content := bufio.NewReader(in)
		if magic, _ := content.Peek(4); string(magic) == "\x7fELF" {
			native = append(native, path.Join(prefix, entry.Name))
		}
		if _, err := io.Copy(out, content); err != nil {
			return nil, err
		}
	}
	if _, err := io.Copy(io.Discard, raw); err != nil {
		return nil, err
	}
	if sum := kind + base64.StdEncoding.EncodeToString(digest.Sum(nil)); !slices.Contains(strings.Fields(m.Dist.Integrity), sum) {
		return nil, fmt.Errorf("the download has the digest %s, which is not the registry's", sum)
	}
	return native, nil
}
