package listing

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/test/fixture/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t *testing.T, files map[string]string) (*nofollow.Folder, Listing) {
	dir := t.TempDir()
	tree.Write(t, dir, files)
	folder, err := nofollow.Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	l, err := Scanner{Folder: folder, Skip: func(string) bool { return false }}.Scan()
	must(t, err)
	return folder, l
}

// fill gives the store what it lacks of l, and returns what came.
func fill(t *testing.T, store Store, from *nofollow.Folder, l Listing) Listing {
	var line bytes.Buffer
	wanted := store.Lacks(l)
	sent, err := Send(&line, wanted, func(path string) (*os.File, error) { return from.OpenFile(path, os.O_RDONLY) }, io.Discard)
	must(t, err)
	got, err := Receive(bufio.NewReader(&line), wanted, 1<<20, store.Add)
	if must(t, err); !maps.Equal(got, sent) || line.Len() > 0 {
		t.Fatalf("sent %v, and got %v", sent, got)
	}
	return got
}

func encode(entries ...Entry) []byte {
	var data []byte
	for _, e := range entries {
		data = e.append(data)
	}
	return append(data, 0)
}

func TestChangesMakeOneFolderIntoAnother(t *testing.T) {
	outside := t.TempDir()
	from, now := newFolder(t, map[string]string{
		"same": "1", "edited": "new", "twin": "new", "tool": "#!", "was-file/in": "2", "was-folder": "-> same", "was-link/in": "3", "empty/": "",
	})
	to, old := newFolder(t, map[string]string{
		"same": "1", "edited": "old", "gone/deep/file": "", "was-file": "", "was-folder/in": "", "was-link": "-> " + outside,
	})
	store, changes := Store(t.TempDir()), now.Since(old, Entry.Alike)
	if got := slices.Sorted(maps.Keys(fill(t, store, from, changes))); !slices.Equal(got, []string{"edited", "tool", "was-file/in", "was-link/in"}) {
		t.Errorf("each new content should be sent once; got %q", got)
	}
	_, err := store.Lay(to, changes)
	must(t, err)
	tree.Take(t, to.Path()).Timeless().Expect(t, tree.Take(t, from.Path()).Timeless())
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Error("a link was followed")
	}

	store.Keep(Listing{"twin": now["twin"]})
	if left, _ := os.ReadDir(string(store)); len(left) != 1 {
		t.Errorf("the store keeps %v", left)
	}
}

func TestFilesThatChangeAfterTheListingArriveAsTheyAre(t *testing.T) {
	from, l := newFolder(t, map[string]string{"grows": "a", "goes": "b", "turns": "c", "other": "d"})
	dir := from.Path()
	must(t, errors.Join(os.Remove(filepath.Join(dir, "goes")), os.Remove(filepath.Join(dir, "turns"))))
	tree.Write(t, dir, map[string]string{"grows": "longer", "turns": "-> other"})
	store := Store(t.TempDir())
	l = l.With(fill(t, store, from, l))
	if len(l) != 2 || l["grows"].Size != 6 || len(store.Lacks(l)) > 0 {
		t.Errorf("got %v", l)
	}
}

func TestReadRefusesWhatNoScanYields(t *testing.T) {
	for _, e := range []Entry{
		{Path: "../x"}, {Path: "/x"}, {Path: "."}, {Path: "a//b"}, {Path: "a\x00"}, {Path: strings.Repeat("a", maxPath+1)},
		{Path: strings.Repeat("a/", maxDepth) + "b"}, {Path: "x", Size: -1}, {Path: "x", Size: maxSize + 1},
		{Path: "x", Mode: fs.ModeNamedPipe}, {Path: "x", Mode: fs.ModeSymlink}, {Path: "x", Target: "y"},
	} {
		if l, err := Read(bufio.NewReader(bytes.NewReader(encode(e)))); err == nil {
			t.Errorf("took %v", l)
		}
	}
	whole := encode(Entry{Path: "x"})
	for size := range len(whole) {
		if _, err := Read(bufio.NewReader(bytes.NewReader(whole[:size]))); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at %d: %v", size, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(Entry{Path: "a", Mode: fs.ModeDir | 0o755}, Entry{Path: "a/b", Size: 3}, Entry{Path: "c", Mode: fs.ModeSymlink, Target: "a"}, Entry{Path: "d", Mode: Gone}))
	f.Add(encode(Entry{Path: "a/../../b"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		l, err := Read(bufio.NewReader(bytes.NewReader(data)))
		if err != nil {
			return
		}
		for path := range l {
			if !filepath.IsLocal(path) || filepath.Clean(path) != path {
				t.Errorf("took %q", path)
			}
		}
		var line bytes.Buffer
		must(t, l.Write(&line))
		if again, err := Read(bufio.NewReader(&line)); err != nil || !maps.EqualFunc(again, l, Entry.Equal) {
			t.Errorf("%v came back as %v: %v", l, again, err)
		}
	})
}

func FuzzReadPast(f *testing.F) {
	for _, steps := range [][]Step{
		{{Mark: 1, Aside: true, Listing: Listing{"a": {Path: "a", Mode: Gone}}}, {Mark: 5, Listing: Listing{"a": {Path: "a", Size: 3}}}},
		{{Mark: 2}, {Mark: 2}}, {{Mark: 6}}, {{Mark: -1}}, {{Mark: 1, Listing: Listing{"../a": {Path: "../a"}}}},
	} {
		var line bytes.Buffer
		_ = Past{Through: 5, Steps: steps}.Write(&line)
		f.Add(line.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := ReadPast(bufio.NewReader(bytes.NewReader(data)))
		if err != nil {
			return
		}
		var line bytes.Buffer
		must(t, p.Write(&line))
		again, err := ReadPast(bufio.NewReader(&line))
		if err != nil || again.Through != p.Through || len(again.Steps) != len(p.Steps) {
			t.Fatalf("%v came back as %v: %v", p, again, err)
		}
		for i, step := range p.Steps {
			if step.Mark <= 0 || step.Mark > p.Through || i > 0 && step.Mark <= p.Steps[i-1].Mark {
				t.Errorf("took the marks of %v", p)
			}
			if other := again.Steps[i]; other.Mark != step.Mark || other.Aside != step.Aside || !maps.EqualFunc(other.Listing, step.Listing, Entry.Equal) {
				t.Errorf("%v came back as %v", step, other)
			}
			for path := range step.Listing {
				if !filepath.IsLocal(path) {
					t.Errorf("took %q", path)
				}
			}
		}
	})
}

func FuzzReceive(f *testing.F) {
	const room = 10
	for _, e := range []Entry{{Path: "a", Size: room}, {Path: "a", Size: room + 1}, {Path: "b"}, {Path: "a", Mode: fs.ModeSymlink, Target: "/"}} {
		f.Add(append(e.append(nil), make([]byte, 2*room)...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var stored bytes.Buffer
		_, _ = Receive(bufio.NewReader(bytes.NewReader(data)), Listing{"a": {Path: "a"}}, room, func(e Entry, fill func(io.Writer) (Sum, error)) error {
			_, err := fill(&stored)
			if e.Path != "a" || !e.IsFile() || stored.Len() > room {
				t.Errorf("stored %d bytes as %v", stored.Len(), e)
			}
			return err
		})
	})
}
