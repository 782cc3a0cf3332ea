package npm

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

// The archive's paths start from prefix. Its last file is the script that
// completes the installation, so an archive that was cut short installs nothing.
const (
	prefix     = "/usr/local"
	modules    = "lib/node_modules"
	completion = modules + "/.complete"
)

// PortVariable tells Script the port of the host from which it can read Archive.
const PortVariable = "JETABLE_PACKAGE_PORT"

const heading = "# npm package "

// Installs returns the package that a script from Script installs, or "" for any other script.
func Installs(script string) string {
	first, _, _ := strings.Cut(script, "\n")
	quoted, ok := strings.CutPrefix(first, heading)
	if spec, err := strconv.Unquote(quoted); ok && err == nil {
		return spec
	}
	return ""
}

// Script returns what root runs in the guest to install NAME[@VERSION].
// Where it gets no whole Archive, or cannot use one, npm does the work.
func Script(spec string) string {
	name, _ := split(spec)
	remove := ":"
	if plainName(name) {
		remove = "rm -rf " + path.Join(prefix, modules, name)
	}
	return heading + strconv.Quote(spec) + fmt.Sprintf(`
%[1]s
unpack() { bash -c 'exec tar -x -B -b 2048 -f - -C %[2]s </dev/tcp/%[6]s/$%[7]s' 2>/dev/null; }
if ! { command -v node >/dev/null && ! ls /lib/ld-musl-* >/dev/null 2>&1 && unpack && test -f %[2]s/%[3]s && sh -e %[2]s/%[3]s; }; then
  %[1]s
  if command -v npm >/dev/null; then :
  elif command -v apt-get >/dev/null; then apt-get update -q && apt-get install -qy --no-install-recommends npm ca-certificates
  elif command -v apk >/dev/null; then apk add npm bash libstdc++
  else echo "this image has no npm to install the agent with; add it, or choose another image" >&2; exit 1
  fi
  cache=$(mktemp -d -p /var/tmp)
  npm_config_allow_scripts=%[4]s npm install --global --no-audit --no-fund --no-update-notifier --cache "$cache" %[5]s
  rm -rf "$cache"
fi
rm -f %[2]s/%[3]s
`, remove, prefix, completion, printable.Word(name), printable.Word(spec), wire.HostName, PortVariable)
}

// Archive writes the package to w as the tar archive that Script reads.
func (s Source) Archive(ctx context.Context, spec string, w io.Writer) error {
	packages, err := s.resolve(ctx, spec)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	out := tar.NewWriter(buffered)
	root := path.Join(modules, packages[0].name)
	for i, m := range packages {
		dir := root
		if i > 0 {
			dir = path.Join(root, "node_modules", m.name)
		}
		if err := s.unpack(ctx, m, dir, out); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	script := packages[0].completion(path.Join(prefix, root))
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

// unpack copies a package's regular files to dir in out, and checks its digest.
func (s Source) unpack(ctx context.Context, m manifest, dir string, out *tar.Writer) error {
	body, err := s.get(ctx, m.Dist.Tarball)
	if err != nil {
		return err
	}
	defer body.Close()
	digest := sha512.New()
	raw := bufio.NewReaderSize(io.TeeReader(body, digest), 256<<10)
	plain, err := gzip.NewReader(raw)
	if err != nil {
		return err
	}
	for in := tar.NewReader(plain); ; {
		header, err := in.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		_, name, _ := strings.Cut(header.Name, "/")
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(name) {
			continue
		}
		entry := &tar.Header{Name: path.Join(dir, name), Size: header.Size, Mode: header.Mode&0o755 | 0o644, ModTime: header.ModTime.Truncate(time.Second)}
		if err := out.WriteHeader(entry); err != nil {
			return err
		}
		if _, err := io.Copy(out, in); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, raw); err != nil {
		return err
	}
	if sum := "sha512-" + base64.StdEncoding.EncodeToString(digest.Sum(nil)); !slices.Contains(strings.Fields(m.Dist.Integrity), sum) {
		return fmt.Errorf("the download has the digest %s, which is not the registry's", sum)
	}
	return nil
}

// completion runs the package's own installer, and puts its programs in PATH.
func (m manifest) completion(dir string) string {
	script := "cd " + printable.Word(dir) + "\n"
	for _, hook := range m.hooks() {
		script += "sh -c " + printable.Word(hook) + "\n"
	}
	var programs map[string]string
	if only := ""; json.Unmarshal(m.Bin, &only) == nil {
		programs = map[string]string{path.Base(m.name): only}
	} else {
		_ = json.Unmarshal(m.Bin, &programs)
	}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		file := printable.Word(path.Join(dir, path.Join("/", programs[name])))
		script += fmt.Sprintf("chmod +x %s\nmkdir -p %s/bin\nln -sf %[1]s %[3]s\n", file, prefix, printable.Word(path.Join(prefix, "bin", path.Base(name))))
	}
	return script
}
