package journal

import (
	"path"
	"time"

	"github.com/jetable/jetable/internal/host/nofollow"
)

// A sync for each of the user's files would make `rm -r` crawl. So when they are
// changed in quick succession, those nearby are saved with them, under one sync.
// What is then left alone is no part of the record, and Sweep removes it.

const (
	// burstGap is the pause that ends a burst.
	burstGap  = 100 * time.Millisecond
	mostAhead = 1024
)

// A burst is a run of first changes.
type burst struct {
	last time.Time
	// credit is how many more paths may be saved ahead. Each that is changed earns two.
	credit int
	// covered holds the folders below which all has been looked at.
	covered map[string]bool
}

func (b *burst) note() {
	if time.Since(b.last) > burstGap {
		*b = burst{credit: -2}
	}
	b.last, b.credit = time.Now(), min(b.credit+2, mostAhead)
}

// saveAhead starts steps in the folder of name, and then in ever wider ones.
func (j *Journal) saveAhead(name string, r risk) {
	if j.options.Ahead == nil {
		return
	}
	if j.burst.covered == nil {
		j.burst.covered = map[string]bool{}
	}
	looks := 8 * j.burst.credit
	for dir := name; dir != "." && j.burst.credit > 0 && looks > 0; {
		dir = path.Dir(dir)
		j.cover(dir, r, &looks)
	}
}

// cover reports whether it has come to the end of dir.
func (j *Journal) cover(dir string, r risk, looks *int) bool {
	if j.burst.covered[dir] {
		return true
	}
	names, _ := j.folder.Names(dir)
	*looks -= len(names) / 16
	var folders []string
	for _, base := range names {
		name := path.Join(dir, base)
		s := j.open[name]
		if s != nil && !s.left.IsDir() {
			continue
		}
		if *looks--; j.burst.credit <= 0 || *looks <= 0 {
			return false
		}
		info, err := j.folder.Lstat(name)
		if err != nil || !info.Exists || !j.options.Ahead(name, info) {
			continue
		}
		if info.IsDir() {
			folders = append(folders, name)
		}
		if s == nil && j.expect(name, info, r) {
			j.burst.credit--
		}
	}
	for _, name := range folders {
		if !j.cover(name, r, looks) {
			return false
		}
	}
	j.burst.covered[dir] = true
	return true
}

// expect starts the step of a path that may be about to change, if that is cheap and saves a sync.
func (j *Journal) expect(name string, info nofollow.Info, r risk) bool {
	if f := j.files[info.ID]; info.IsFile() && (info.Size > small || info.Mode&0o400 == 0) || f.untouched(info) && (f.state != unread || !r.needs(info)) {
		return false
	}
	if r.needs(info) {
		r = overwritten
	}
	_, err := j.stepFor(name, info, r)
	return err == nil
}

// Expect starts the step of a path that is about to change, so that many share a sync. now is what is there.
// Unless it is nil, stored says where the store has that content already.
func (j *Journal) Expect(name string, now nofollow.Info, stored *Body) {
	_ = j.locked(func() error {
		if now.IsFile() && stored != nil && stored.store == j.store {
			j.files[now.ID] = newFile(now)
			j.files[now.ID].know(stored.sum)
		}
		if j.open[name] != nil || j.speller.Spell(name) != name {
			return nil
		}
		r := none
		if now.Size <= small && stored == nil {
			r = overwritten
		}
		s, err := j.stepFor(name, now, r)
		if err == nil {
			s.precious = true
		}
		return err
	})
}
