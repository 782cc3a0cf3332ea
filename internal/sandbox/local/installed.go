package local

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// Installed is what a sandbox has added to its image. The guest chose it, but the
// host has read it all: nothing is kept that is not described here.
type Installed struct {
	// Packages are the system's, by name.
	Packages []string `json:"packages,omitempty"`
	// Places sum up the files.
	Places []Place `json:"places,omitempty"`
}

// A Place is a program, or a folder with all that is new in it.
type Place struct {
	Path  string `json:"path"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

const (
	maxKeptBytes  = 16 << 30
	maxKeptFiles  = 1_000_000
	maxKeptPlaces = 500
)

// keptRoots are where installers put programs. Settings, logins and /etc are not among them.
func keptRoots() []string {
	roots := []string{"usr/local", "opt"}
	for dir := range strings.FieldsSeq(`.local/bin .local/lib .local/share/uv .local/share/pipx .local/share/mise .local/share/pnpm .local/share/gem
		.cargo/bin .rustup go/bin .nvm .bun .deno .sdkman .dotnet .cache/ms-playwright`) {
		roots = append(roots, wire.Home[1:]+"/"+dir)
	}
	return roots
}

// A sandbox gets its machine id as it starts, so what has changed since that is its own.
const (
	listPackages = `if command -v apt-mark >/dev/null; then
	changed=$(find /var/lib/dpkg/info -name '*.list' -cnewer /etc/machine-id | sed 's|.*/||; s|\(:.*\)\{0,1\}\.list$||')
	[ -z "$changed" ] || apt-mark showmanual $changed
elif [ /etc/apk/world -nt /etc/machine-id ]; then
	sed 's/[<>=~@].*//' /etc/apk/world
fi`
	packFiles = `cd /; list=$(mktemp)
for root in %s; do
	[ ! -d "$root" ] || find "$root" -xdev -cnewer /etc/machine-id \( -type f -o -type l -o -type d \) -print0
done >"$list"
tar -cf - --no-recursion --null -T "$list"`
)

// readInstalled asks the sandbox, and writes the files to archive.
func readInstalled(ctx context.Context, s sandbox.Sandbox, archive io.Writer, links map[string]bool) (found Installed, err error) {
	names, said := &remarks{}, &remarks{}
	if err := asRoot(ctx, s, listPackages, sandbox.Command{Exec: wire.Exec{Chore: true}, Stdout: names, Stderr: said}); err != nil {
		return found, fmt.Errorf("cannot list the sandbox's packages: %w: %s", err, said)
	}
	found.Packages = strings.Fields(names.String())
	if err := image.CheckPackages(found.Packages); err != nil {
		return found, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	files, writer := io.Pipe()
	defer files.Close()
	go func() {
		err := asRoot(ctx, s, fmt.Sprintf(packFiles, printable.Words(keptRoots())), sandbox.Command{Exec: wire.Exec{Chore: true}, Stdout: writer, Stderr: said})
		if err != nil {
			err = fmt.Errorf("%w: %s; it takes GNU find and tar", err, said)
		}
		_ = writer.CloseWithError(err)
	}()
	if found.Places, err = sift(files, archive, links); err != nil {
		return found, fmt.Errorf("cannot read what the sandbox has installed: %w", err)
	}
	return found, nil
}

// sift copies a hostile archive, and sums it up. It refuses what would be unpacked anywhere but where it says.
func sift(files io.Reader, archive io.Writer, earlierLinks map[string]bool) (places []Place, err error) {
	in, out := tar.NewReader(files), tar.NewWriter(archive)
	roots, kinds, total := keptRoots(), map[string]byte{}, int64(0)
	for {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			if _, err = io.CopyN(io.Discard, files, 1<<20); !errors.Is(err, io.EOF) { // the command's status comes last
				return nil, cmp.Or(err, errors.New("its archive does not end"))
			}
			slices.SortFunc(places, func(a, b Place) int { return strings.Compare(a.Path, b.Path) })
			return places, out.Close()
		} else if err != nil {
			return nil, err
		}
		name := path.Clean(h.Name)
		root := slices.IndexFunc(roots, func(root string) bool { return strings.HasPrefix(name+"/", root+"/") })
		sound := root >= 0 && kinds[name] == 0 && len(name) < 1024 && (h.Typeflag == tar.TypeReg || h.Typeflag == tar.TypeDir || h.Typeflag == tar.TypeSymlink ||
			h.Typeflag == tar.TypeLink && kinds[h.Linkname] == tar.TypeReg)
		for dir := path.Dir(name); sound && dir != "."; dir = path.Dir(dir) {
			sound = kinds[dir] != tar.TypeSymlink && (kinds[dir] == tar.TypeDir || !earlierLinks[dir])
		}
		if !sound {
			return nil, fmt.Errorf("%.200q is not a plain file of the places that can be kept", h.Name)
		}
		if kinds[name], total = h.Typeflag, total+min(h.Size, maxKeptBytes+1); total > maxKeptBytes || len(kinds) > maxKeptFiles || len(places) > maxKeptPlaces {
			return nil, errors.New("it is too much; use `setup` in jetable.toml instead")
		}
		if h.Typeflag != tar.TypeDir {
			places = tally(places, placeOf(roots[root], name), h.Size)
		}
		clean := &tar.Header{Typeflag: h.Typeflag, Name: name, Linkname: h.Linkname, Size: h.Size, Mode: h.Mode & 0o777, Uid: h.Uid, Gid: h.Gid, ModTime: h.ModTime}
		if err := out.WriteHeader(clean); err != nil {
			return nil, err
		}
		if _, err := io.Copy(out, in); err != nil {
			return nil, err
		}
	}
}

// placeOf goes down from the root, past the folders that only gather things, to a name that tells the user something.
func placeOf(root, name string) string {
	for part := range strings.SplitSeq(strings.TrimPrefix(name, root), "/") {
		root = path.Join(root, part)
		gathers := slices.Contains(strings.Fields("bin sbin lib share node_modules site-packages dist-packages tools toolchain mise installs"), part)
		if part != "" && !gathers && part[0] != '@' && !strings.HasPrefix(part, "python3.") {
			break
		}
	}
	return "/" + root
}

func tally(places []Place, path string, size int64) []Place {
	at := slices.IndexFunc(places, func(p Place) bool { return p.Path == path })
	if at < 0 {
		at, places = len(places), append(places, Place{Path: path})
	}
	places[at].Files++
	places[at].Bytes += size
	return places
}
