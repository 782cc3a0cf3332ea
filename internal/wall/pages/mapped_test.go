package pages

import (
	"bytes"
	"errors"
	"os"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

// A private is a mapping as a kernel would keep it.
type private struct {
	base, now []byte
	written   []bool
	read      atomic.Int64
}

func (p *private) ReadAt(data []byte, at int64) (int, error) {
	p.read.Add(int64(len(data)))
	return copy(data, p.now[at:]), nil
}

func (p *private) WriteAt(data []byte, at int64) (int, error) {
	for page := int(at) / pageSize; page < pagesIn(at+int64(len(data))); page++ {
		p.written[page] = true
	}
	return copy(p.now[at:], data), nil
}

func (p *private) Written(page int, written []bool) error {
	copy(written, p.written[page:])
	return nil
}

// drop gives a page back, as a balloon does.
func (p *private) drop(page int) {
	p.written[page] = false
	copy(p.now[page*pageSize:][:pageSize], p.base[page*pageSize:])
}

// mapFile maps the subject's file as it is now.
func (s *subject) mapFile() (*private, *Mapped) {
	p := &private{base: s.content(), now: s.content()}
	p.written = make([]bool, len(p.base)/pageSize)
	return p, Map(p, s.file, int64(len(p.base)))
}

func (s *subject) saveMapped(m *Mapped) string {
	path := s.path()
	must(s, errors.Join(s.StageMapped(s.Context(), m), s.Save(s.Context(), path)))
	return path
}

func TestEverySaveOfAMappingStaysWhole(t *testing.T) {
	const pages = 70
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		must(t, err)
		defer os.RemoveAll(dir)
		s := newSubject(t, dir)
		some := func(t *rapid.T) ([]byte, int) {
			page := rapid.IntRange(0, pages-1).Draw(t, "page")
			return bytes.Repeat([]byte{rapid.ByteMax(2).Draw(t, "byte")}, rapid.IntRange(1, pages-page).Draw(t, "count")*pageSize), page * pageSize
		}
		anyBase := func(t *rapid.T) (*private, *Mapped) {
			s.Unstage()
			s.renew()
			data, at := some(t)
			s.write(at, data)
			must(t, s.file.Truncate(pages*pageSize))
			return s.mapFile()
		}
		p, m := anyBase(t)
		last := s.saveMapped(m)
		want := map[string][]byte{last: bytes.Clone(p.now)}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				data, at := some(t)
				_, _ = p.WriteAt(data, int64(at))
			},
			"drop": func(t *rapid.T) {
				data, at := some(t)
				for i := range len(data) / pageSize {
					p.drop(at/pageSize + i)
				}
			},
			"stage":   func(t *rapid.T) { must(t, s.StageMapped(t.Context(), m)) },
			"unstage": func(*rapid.T) { s.Unstage() },
			"save": func(*rapid.T) {
				last = s.saveMapped(m)
				want[last] = bytes.Clone(p.now)
			},
			"adopt": func(t *rapid.T) {
				s.Unstage()
				s.renew()
				must(t, errors.Join(Unpack(t.Context(), last, s.file), s.Adopt(last)))
				p, m = s.mapFile()
			},
			"load over another base": func(t *rapid.T) {
				p, m = anyBase(t)
				if must(t, s.LoadMapped(t.Context(), last, m)); !bytes.Equal(p.now, want[last]) {
					t.Fatal("the memory is not what was saved")
				}
				for page, written := range p.written {
					if written && bytes.Equal(p.now[page*pageSize:][:pageSize], p.base[page*pageSize:][:pageSize]) {
						t.Fatalf("page %d is the base's, and is not shared", page)
					}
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

func TestASaveOfAMappingReadsAndStoresOnlyWhatWasWritten(t *testing.T) {
	s := newSubject(t, t.TempDir())
	s.write((windowPages-300)*pageSize, noise(600*pageSize))
	first := s.save()
	s.Tracker = NewTracker(s.path())
	must(t, s.Adopt(first))
	p, m := s.mapFile()
	_, _ = p.WriteAt(noise(2*pageSize), (windowPages-1)*pageSize)
	second := s.saveMapped(m)
	before, _ := space(t, first)
	if after, _ := space(t, second); after-before > 3*pageSize || p.read.Load() != 2*pageSize {
		t.Errorf("for two pages it read %d bytes, and stored %d", p.read.Load(), after-before)
	}
	if got, err := s.unpack(second); err != nil || !bytes.Equal(got, p.now) {
		t.Error("the file differs", err)
	}
}
