package restore

import (
	"path"
	"strings"

	"github.com/jetable/jetable/internal/host/nofollow"
)

const (
	errSpelling  refusal = "the folder has it under another spelling"
	errShortName refusal = "the sandbox gave it by a short name, which is never taken"
)

// respell settles what each target means where the folder has several names for
// a file. A path that leads to another target's file is not there: Foo is not,
// once it has been renamed to foo. Any other stands for the file that it leads to.
func respell(folder *nofollow.Folder, targets []*target) {
	speller, byPath := folder.Speller(), map[string]*target{}
	for _, t := range targets {
		t.recorded, byPath[t.path] = t.path, t
	}
	for _, t := range targets {
		listed := speller.Spell(t.path)
		if listed == t.path {
			continue
		}
		t.shadowed = byPath[listed] != nil
		for dir, own := listed, t.path; dir != own; dir, own = path.Dir(dir), path.Dir(own) {
			t.shadowed = t.shadowed || byPath[dir] != nil && !byPath[dir].want.Exists
		}
		if !t.shadowed {
			t.path, byPath[listed] = listed, t
		}
	}
}

// needFree keeps a new file from replacing one whose name the folder takes for the same.
func (p *putter) needFree(t *target) error {
	if t.now.Exists {
		return nil
	}
	there, err := p.folder.Lstat(t.path)
	if there.Exists {
		return errSpelling
	}
	return err
}

// refuseShortName fails if the path of a held change goes by a name such as ENV~1 for .env, which no rule could tell.
func (p *putter) refuseShortName(t *target) error {
	for name := t.recorded; t.held && strings.Contains(name, "~"); name = path.Dir(name) {
		if base := path.Base(name); strings.Contains(base, "~") && !nofollow.Alike(path.Base(p.folder.Speller().Spell(name)), base) {
			return errShortName
		}
	}
	return nil
}
