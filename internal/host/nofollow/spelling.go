package nofollow

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Speller tells how a folder lists a path. A file system may find a file under
// other names too: in another case, with accents composed otherwise, or by a short name.
//
// It remembers what it has seen listed, so whoever changes the folder must call Note.
// It is not safe for concurrent use.
type Speller struct {
	folder *Folder
	listed map[string]bool
}

// maxListed bounds the paths that a Speller remembers.
const maxListed = 1 << 18

// Speller returns one that has seen nothing.
func (f *Folder) Speller() *Speller { return &Speller{f, map[string]bool{}} }

// Note says whether name is listed, under that very spelling. False is always safe.
func (s *Speller) Note(name string, listed bool) {
	if len(s.listed) >= maxListed {
		clear(s.listed)
	}
	if listed {
		s.listed[name] = true
	} else {
		delete(s.listed, name)
	}
}

// Spell returns name, with each element that exists spelled as it is listed.
func (s *Speller) Spell(name string) string {
	if name == "." || s.listed[name] || !Valid(name) {
		return name
	}
	dir, base := s.Spell(path.Dir(name)), path.Base(name)
	if name = path.Join(dir, base); s.listed[name] {
		return name
	}
	info, _ := s.folder.Lstat(name)
	if !info.Exists {
		return name
	}
	if s.mayBeAlias(dir, base) {
		name = path.Join(dir, s.lookUp(dir, base, info.ID))
	}
	s.Note(name, true)
	return name
}

// mayBeAlias saves a listing where case matters, which it tells by trying the other case.
func (s *Speller) mayBeAlias(dir, base string) bool {
	if strings.ContainsFunc(base, func(r rune) bool { return r >= utf8.RuneSelf || r == '~' }) || strings.TrimRight(base, ". ") != base {
		return true
	}
	other := strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, base)
	info, _ := s.folder.Lstat(path.Join(dir, other))
	return info.Exists
}

// lookUp returns the entry of dir that base leads to, or base if it cannot tell.
func (s *Speller) lookUp(dir, base string, id ID) string {
	names, _ := s.folder.Names(dir)
	for _, name := range names {
		s.Note(path.Join(dir, name), true)
	}
	// The name comes before the inode, which hard links share and some file systems make up.
	for _, match := range []func(string) bool{
		func(name string) bool { return name == base },
		func(name string) bool { return Alike(name, base) },
		func(name string) bool { info, _ := s.folder.Lstat(path.Join(dir, name)); return info.ID == id },
	} {
		if i := slices.IndexFunc(names, match); i >= 0 {
			return names[i]
		}
	}
	return base
}

// Alike reports whether two names differ at most in case, and in how their accents are composed.
func Alike(a, b string) bool { return strings.EqualFold(norm.NFD.String(a), norm.NFD.String(b)) }
