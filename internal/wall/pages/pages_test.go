package pages

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type tester interface {
	Helper()
	Fatal(...any)
	Context() context.Context
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A subject is a file, its tracker and its saves, in a folder.
type subject struct {
	tester
	*Tracker
	dir  string
	file *os.File
	n    int
}

func newSubject(t tester, dir string) *subject {
	s := &subject{tester: t, dir: dir}
	s.renew()
	return s
}

// path returns a new name, in a folder of its own.
func (s *subject) path() string {
	s.n++
	dir := filepath.Join(s.dir, strconv.Itoa(s.n))
	must(s, os.Mkdir(dir, 0o700))
	return filepath.Join(dir, "file")
}

func (s *subject) renew() {
	_ = s.file.Close()
	file, err := os.Create(s.path())
	must(s, err)
	s.file, s.Tracker = file, NewTracker(s.path())
}

func (s *subject) write(at int, data []byte) {
	_, err := s.file.WriteAt(data, int64(at))
	must(s, err)
}

func (s *subject) content() []byte {
	data, err := os.ReadFile(s.file.Name())
	must(s, err)
	return data
}

func (s *subject) save() string {
	path := s.path()
	must(s, errors.Join(s.Stage(s.Context(), s.file), s.Save(s.Context(), path)))
	return path
}

func (s *subject) unpack(path string) ([]byte, error) {
	to, err := os.Create(filepath.Join(s.dir, "unpacked"))
	must(s, err)
	if err := errors.Join(Unpack(s.Context(), path, to), to.Close()); err != nil {
		return nil, err
	}
	return os.ReadFile(to.Name())
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(rand.Int()), byte(rand.Int())}).Read(data)
	return data
}

func TestEverySaveStaysWhole(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		must(t, err)
		defer os.RemoveAll(dir)
		s := newSubject(t, dir)
		var paths []string
		want := map[string][]byte{}
		place := rapid.IntRange(0, 80*pageSize)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		pick := func(t *rapid.T) string {
			if paths == nil {
				t.Skip("nothing is saved")
			}
			return rapid.SampledFrom(paths).Draw(t, "save")
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				s.write(place.Draw(t, "at"), bytes.Repeat([]byte{rapid.ByteMax(2).Draw(t, "byte")}, place.Draw(t, "length")))
			},
			"truncate": func(t *rapid.T) { must(t, s.file.Truncate(int64(place.Draw(t, "size")))) },
			"stage":    func(t *rapid.T) { must(t, s.Stage(t.Context(), s.file)) },
			"unstage":  func(*rapid.T) { s.Unstage() },
			"fail": func(t *rapid.T) {
				if must(t, s.Stage(t.Context(), s.file)); s.Save(cancelled, s.path()) == nil {
					t.Fatal("a save that was cancelled succeeded")
				}
			},
			"save": func(*rapid.T) {
				path := s.save()
				paths, want[path] = append(paths, path), s.content()
			},
			"remove": func(t *rapid.T) {
				path := pick(t)
				must(t, os.RemoveAll(filepath.Dir(path)))
				delete(want, path)
			},
			"load": func(t *rapid.T) {
				if path := pick(t); want[path] != nil {
					s.Unstage()
					s.renew()
					must(t, s.Load(t.Context(), path, s.file))
				}
			},
		})
		s.Unstage()
		must(t, s.file.Close())
		for path, content := range want {
			if got, err := s.unpack(path); err != nil || !bytes.Equal(got, content) {
				t.Fatalf("%s has changed: %v", path, err)
			}
		}
	})
}

// space returns the size of a save, and its number of packs.
func space(t *testing.T, path string) (size int64, packs int) {
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		must(t, err)
		size += info.Size()
	}
	return size, len(entries) - 1
}

func TestASaveStoresOnlyWhatHasChanged(t *testing.T) {
	s := newSubject(t, t.TempDir())
	s.write(1<<20, noise(3<<20))
	first := s.save()
	s.renew()
	must(t, s.Load(t.Context(), first, s.file))
	s.write(2<<20, noise(10))
	second := s.save()
	before, _ := space(t, first)
	if after, packs := space(t, second); after-before > 2*pageSize || packs != 2 {
		t.Errorf("one page took %d bytes, and there are %d packs", after-before, packs)
	}
	x, err := readIndex(first)
	must(t, err)
	a, errA := os.Stat(packPath(first, x.Packs[0].ID))
	b, errB := os.Stat(packPath(second, x.Packs[0].ID))
	if errA != nil || errB != nil || !os.SameFile(a, b) {
		t.Error("the first pack is not shared", errA, errB)
	}
	if got, err := s.unpack(second); err != nil || !bytes.Equal(got, s.content()) {
		t.Error("the file differs", err)
	}
}

func TestASaveDoesNotGrowWithThoseBeforeIt(t *testing.T) {
	const pages = 100
	for name, rewritten := range map[string]func(n int) int{"one page": func(int) int { return 1 }, "all after it": func(n int) int { return pages - n }} {
		s := newSubject(t, t.TempDir())
		for n := range pages {
			s.write(n*pageSize, noise(rewritten(n)*pageSize))
			path := s.save()
			size, packs := space(t, path)
			if _, own := space(t, s.own); size > (sparsest+1)*pages*pageSize || max(packs, own) > maxPacks {
				t.Fatalf("%s: save %d has %d bytes in %d packs, and the tracker has %d", name, n, size, packs, own)
			}
			must(t, os.RemoveAll(filepath.Dir(path)))
		}
	}
}

func TestDamageIsReported(t *testing.T) {
	for _, file := range []string{"file", "file.*"} {
		for how, damage := range map[string]func([]byte) []byte{
			"cut short": func(data []byte) []byte { return data[:len(data)/2] },
			"a bit":     func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
		} {
			s := newSubject(t, t.TempDir())
			s.write(0, noise(3*pageSize))
			path := s.save()
			found, _ := filepath.Glob(filepath.Join(filepath.Dir(path), file))
			data, err := os.ReadFile(found[0])
			must(t, errors.Join(err, os.WriteFile(found[0], damage(data), 0o600)))
			if _, err := s.unpack(path); !errors.Is(err, errDamaged) {
				t.Errorf("%s, %s: %v", file, how, err)
			}
		}
	}
}

func TestEachFormatOpens(t *testing.T) {
	want := make([]byte, 5*pageSize+3)
	copy(want, "first")
	copy(want[pageSize:], "changed")
	copy(want[5*pageSize:], "end")
	s := newSubject(t, t.TempDir())
	if got, err := s.unpack("testdata/1/file"); err != nil || !bytes.Equal(got, want) {
		t.Errorf("format 1 does not open: %v", err)
	}
	s.write(0, []byte(magic+"2\n"))
	if _, err := s.unpack(s.file.Name()); err == nil || !strings.Contains(err.Error(), "upgrade jetable") {
		t.Errorf("a later format: %v", err)
	}
}
