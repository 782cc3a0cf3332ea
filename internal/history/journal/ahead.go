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
	// credit is how many more files may be saved ahead. Each path that is changed earns two.
	// Folders cost none, or a great many would leave nothing for what is in them.
	credit int
	left   map[search]*rest
}

// A search is a look through a folder, for a risk that has files read or for one that does not.
type search struct {
	dir   string
	reads bool
}

// A rest is what a search has yet to come to: names in its folder, and then the folders that were among them.
type rest struct{ names, folders []string }

func (b *burst) note() {
	if time.Since(b.last) > burstGap {
		*b = burst{credit: -2}
	}
	b.last, b.credit = time.Now(), min(b.credit+2, mostAhead)
}

// saveAhead starts steps in the folder of the plan's subject, and then in ever wider ones.
func (p *plan) saveAhead() {
	b := &p.j.burst
	if p.j.options.Ahead == nil {
		return
	}
	if b.left == nil {
		b.left = map[search]*rest{}
	}
	looks := 8 * b.credit
	for dir := p.subject; dir != "." && b.credit > 0 && looks > 0; {
		dir = path.Dir(dir)
		p.cover(dir, &looks)
	}
}

// cover goes on from where the burst left off in dir, and reports whether it has come to the end.
func (p *plan) cover(dir string, looks *int) bool {
	j, key := p.j, search{dir, p.risk >= moved}
	left := j.burst.left[key]
	if left == nil {
		names, _ := j.folder.Names(dir)
		left = &rest{names: names}
		j.burst.left[key], *looks = left, *looks-len(names)/16
	}
	for ; len(left.names) > 0; left.names = left.names[1:] {
		name := path.Join(dir, left.names[0])
		s := j.open[name]
		// What was moved or given a mode a moment ago has a step, and yet has not been saved.
		due := s == nil || p.steps[name] == nil && s.holdsUnread() && p.risk.needs(s.left)
		if !due && !s.left.IsDir() {
			continue
		}
		if *looks--; j.burst.credit <= 0 || *looks <= 0 {
			return false
		}
		info, err := j.folder.Lstat(name)
		if err != nil || !info.Exists || !j.options.Ahead(name, info) {
			continue
		}
		if began := due && j.expect(name, info, p.risk); info.IsDir() {
			left.folders = append(left.folders, name)
		} else if began {
			j.burst.credit--
		}
	}
	for left.names = nil; len(left.folders) > 0; left.folders = left.folders[1:] {
		if !p.cover(left.folders[0], looks) {
			return false
		}
	}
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
