package restore

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/host/nofollow"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

// A checkout is a HEAD with its index and its files. If the user has moved theirs, it stays as it
// is, and what the guest committed there is left for `git merge` to bring, which wants those files untouched.

// A checkout's records are in the folder at of its parting: ".", or that of a linked worktree.
type checkout struct {
	*parting
	at string
	// The refs that HEAD names, or "" where it is detached.
	hostRef, guestRef string
	// The commits that are checked out. base is "?" if it is not known.
	baseCommit, hostCommit, guestCommit string
	stays                               bool
}

func (p *parting) checkouts() (all []*checkout) {
	places := []string{"."}
	names, _ := p.folder.Names(path.Join(p.dir, "worktrees"))
	for _, name := range names {
		places = append(places, "worktrees/"+name)
	}
	for _, at := range places {
		if c := (&checkout{parting: p, at: at}); p.now(c.file("HEAD")).IsFile() {
			c.examine()
			all = append(all, c)
		}
	}
	return all
}

func (c *checkout) file(name string) string { return path.Join(c.at, name) }

func (c *checkout) examine() {
	head, index := c.file("HEAD"), c.file("index")
	baseHead, hostHead, guestHead := valueOf(c.base(head)), valueOf(c.now(head)), valueOf(c.guest(head))
	if ref := c.workedOn(); ref != "" {
		baseHead, guestHead = "ref: "+ref, "ref: "+ref
	}
	c.baseCommit, c.hostCommit, c.guestCommit = baseHead, hostHead, guestHead
	if ref, ok := strings.CutPrefix(baseHead, "ref: "); ok {
		c.baseCommit, _ = c.sides(ref)
	}
	if ref, ok := strings.CutPrefix(hostHead, "ref: "); ok {
		c.hostRef, c.hostCommit = ref, c.host[ref]
	}
	if ref, ok := strings.CutPrefix(guestHead, "ref: "); ok {
		base, guest := c.sides(ref)
		if c.guestRef, c.guestCommit = ref, guest; base == guest && guest != "" && guestHead != hostHead && c.waits(head) {
			c.guestCommit = cmp.Or(c.lastLogged(), guest) // The user may have moved it since the guest switched to it.
		}
	}
	// An apply that was killed may have brought HEAD, and not yet its branch.
	cutShort := c.hostCommit == "" && hostHead == guestHead && hostHead != baseHead
	moved := !cutShort && c.hostCommit != c.baseCommit && !c.graph.Contains(c.guestCommit, c.hostCommit)
	hashSize := len(cmp.Or(c.hostCommit, c.guestCommit)) / 2
	if hashSize != gitfile.SHA256 {
		hashSize = gitfile.SHA1
	}
	staged := c.conflicts(index) && c.staged(index, c.base(index), hashSize) && c.staged(index, c.guest(index), hashSize)
	c.stays = moved || staged || hostHead != baseHead && hostHead != guestHead || c.changes[index].Aside && !c.waits(head)
}

// workedOn returns the branch that the guest committed on, if it never wrote HEAD, since the user may have. Its log says which.
func (c *checkout) workedOn() (branch string) {
	last := c.lastLogged()
	if _, switched := c.changes[c.file("HEAD")]; switched || last == "" {
		return ""
	}
	own, _ := strings.CutPrefix(valueOf(c.now(c.file("HEAD"))), "ref: ")
	for _, name := range slices.Sorted(maps.Keys(c.changes)) {
		if ref, ok := strings.CutPrefix(name, "logs/"); ok && strings.HasPrefix(ref, gitfile.Branches) {
			if _, guest := c.sides(ref); guest == last && (branch == "" || ref == own) {
				branch = ref
			}
		}
	}
	return branch
}

// lastLogged returns the commit that the guest last checked out or made, or "" if it has logged none.
func (c *checkout) lastLogged() string {
	if _, logged := c.changes[c.file("logs/HEAD")]; !logged {
		return ""
	}
	log := strings.TrimSpace(text(c.guest(c.file("logs/HEAD"))))
	if last := strings.Fields(log[strings.LastIndexByte(log, '\n')+1:]); len(last) > 1 && gitfile.IsName(last[1]) {
		return last[1]
	}
	return ""
}

// owns reports whether a path of the git directory is one of the checkout's own records.
func (c *checkout) owns(name string) bool {
	if c.at != "." {
		return name == c.at || strings.HasPrefix(name, c.at+"/")
	}
	top, _, _ := strings.Cut(name, "/")
	upper := top == strings.ToUpper(top) && top != "." // as HEAD and ORIG_HEAD are
	return upper || name == "logs/HEAD" || slices.Contains([]string{"index", "rebase-merge", "rebase-apply", "sequencer"}, top)
}

// isRecord reports whether a path of a git directory is git's own bookkeeping, and no hook or setting.
func isRecord(name string) bool {
	return pathrule.IsGitBookkeeping(".git/"+name, pathrule.File) && !strings.HasPrefix(name, "info/") || name == "info/refs"
}

// judge decides about the checkout's records. It returns the branch that has the guest's commits, if they are yet to be merged.
func (c *checkout) judge(pinned map[string]bool) (branch string) {
	fresh := c.waits(c.file("HEAD")) || c.waits(c.guestRef)
	for name := range c.changes {
		if c.owns(name) && (c.stays || c.conflicts(name) && (name == c.file("index") || name == c.file("HEAD"))) {
			c.verdicts[name] = verdict{aside: c.stays, force: !c.stays}
		}
	}
	if !c.stays || !gitfile.IsName(c.guestCommit) || c.guestCommit == c.baseCommit || c.graph.Contains(c.hostCommit, c.guestCommit) {
		return ""
	}
	for _, ref := range slices.Concat([]string{c.diverted[c.guestRef], c.guestRef}, slices.Sorted(maps.Keys(c.next))) {
		if strings.HasPrefix(ref, gitfile.Branches) && c.next[ref] == c.guestCommit {
			return ref
		}
	}
	if fresh {
		return c.branchFor(c.guestCommit, "", pinned)
	}
	return "" // The user has deleted it.
}

// committed reports whether the guest's commits may have changed a path of the checkout's files.
func (c *checkout) committed(name string) bool {
	guest, err := c.graph.Entry(c.guestCommit, name)
	for _, other := range []string{c.hostCommit, c.baseCommit} {
		if entry, otherErr := c.graph.Entry(other, name); err == nil && (otherErr == nil || other == "") && entry == guest {
			return false
		}
	}
	return true
}

// version returns a path as the guest has committed it, where it has now, and false if that cannot be read.
func (c *checkout) version(name string, now journal.Version) (journal.Version, bool) {
	entry, err := c.graph.Entry(c.guestCommit, name)
	mode, object, _ := strings.Cut(entry, " ")
	info := nofollow.Info{Exists: true, Mode: 0o644, ModTime: now.ModTime}
	switch {
	case err != nil || entry == "":
		return journal.Version{}, err == nil
	case mode == "40000" || mode == "160000":
		return now, now.IsDir()
	case now.IsFile() && now.Mode&0o100 != 0 == (mode == "100755"): // Git has no other bit.
		info.Mode = now.Mode
	case mode == "100755":
		info.Mode = 0o755
	}
	data, err := c.graph.Blob(object)
	if mode == "120000" {
		return now, now.IsSymlink() && now.Target == string(data)
	}
	return journal.Text(info, string(data)), err == nil
}
