package restore

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/host/nofollow"
)

// A Branch has commits of the sandbox's that Apply has left for the user to merge.
type Branch struct {
	// Name is as git takes it, in the folder Dir. That is named as in a receipt.
	Name, Dir string
}

// A gitPlan is what Apply does about the repositories that have parted. Its maps have absolute paths.
type gitPlan struct {
	folders  map[string]*nofollow.Folder
	verdicts map[string]verdict
	// targets are further work, by shared folder.
	targets map[string][]*target
	// unmerged has the checkouts whose commits are to be merged, by the folder of their records.
	unmerged map[string]*checkout
	branches map[*checkout]string
}

func (g *gitPlan) close() {
	for _, folder := range g.folders {
		_ = folder.Close()
	}
}

// planGit takes the changes of each shared folder, with those that were set aside.
func (b *job) planGit(roots map[string][]held.Change) (*gitPlan, error) {
	g := &gitPlan{
		folders: map[string]*nofollow.Folder{}, verdicts: map[string]verdict{}, targets: map[string][]*target{},
		unmerged: map[string]*checkout{}, branches: map[*checkout]string{},
	}
	name := b.receipt.Sandbox
	if name == "" || strings.Contains(name, ".") { // Git is particular about dots.
		name = b.receipt.ID
	}
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		folder, err := b.open(b.receipt.Resolve(root))
		if err != nil {
			continue // It is listed when its turn comes.
		}
		g.folders[root] = folder
		since := cmp.Or(b.Since, b.receipt.Started)
		for _, c := range roots[root] {
			if c.Time.Before(since) { // A fork has its parent's.
				since = c.Time
			}
		}
		byDir := gitDirsOf(folder, roots[root])
		record := sync.OnceValues(func() (*journal.Record, error) { return b.receipt.Record(b.store, root) })
		for _, dir := range slices.Sorted(maps.Keys(byDir)) {
			p := &parting{folder: folder, store: b.store, dir: dir, since: since, name: name, changes: byDir[dir], verdicts: map[string]verdict{}}
			if p.used() {
				if p.record, err = record(); err != nil {
					g.close()
					return nil, err
				}
				b.part(g, root, p)
			}
		}
	}
	return g, nil
}

func (b *job) part(g *gitPlan, root string, p *parting) {
	defer func() {
		for name, c := range p.changes {
			v := p.verdicts[name]
			if v.force {
				v.seen = p.now(name)
			}
			g.verdicts[path.Join(root, c.Path)] = v
		}
	}()
	if !p.guest("HEAD").IsFile() || !p.readRefs() {
		p.refuseIfParted()
		return
	}
	p.graph = gitfile.NewGraph(objects{p})
	checkouts, pinned, current := p.checkouts(), map[string]bool{}, ""
	for _, c := range checkouts {
		// A branch moves with its checkout, or not at all.
		if c.stays || c.hostRef != c.guestRef && !p.waits(c.file("HEAD")) {
			pinned[c.hostRef] = true
		}
		if current == "" || p.waits(c.file("index")) {
			current = c.guestRef
		}
	}
	p.mergeRefs(pinned, current)
	for i := 0; i < len(checkouts); i++ {
		// Its HEAD would name another commit than its index and files are of.
		if c := checkouts[i]; !c.stays && c.guestRef != "" && c.guestRef != c.hostRef && p.waits(c.file("HEAD")) && p.next[c.guestRef] != c.guestCommit {
			c.stays, pinned[c.hostRef], i = true, true, -1
			p.mergeRefs(pinned, current)
		}
	}
	told := map[string]bool{}
	for _, c := range checkouts {
		if branch := c.judge(pinned); branch != "" {
			g.unmerged[path.Join(p.folder.Path(), p.dir, c.at)], g.branches[c], told[branch] = c, branch, true
		}
	}
	for _, branch := range slices.Sorted(maps.Values(p.diverted)) {
		if !told[branch] {
			b.noteBranch(branch, root, p.dir)
		}
	}
	p.judgeFiles()
	g.targets[root] = slices.Concat(g.targets[root], p.refTargets(), p.shallowTargets())
}

// refuseIfParted is for a repository whose refs cannot be merged. It is taken whole, if the user's are as they were, or not at all.
func (p *parting) refuseIfParted() {
	removed := !p.guest("HEAD").IsFile()
	// Each change to a reftable is one to its list.
	if p.now("reftable").Exists && !removed && !p.conflicts("reftable/tables.list") {
		return
	}
	for name := range p.changes {
		if isRecord(name) || removed {
			p.verdicts[name] = verdict{refusal: errNoRefs, listAs: p.dir}
		}
	}
}

func (b *job) noteBranch(ref, root, dir string) {
	name := strings.TrimPrefix(ref, gitfile.Branches)
	if strings.HasPrefix(name, "-") {
		name = ref
	}
	if path.Base(dir) == ".git" {
		dir = path.Dir(dir)
	}
	b.result.Branches = append(b.result.Branches, Branch{name, b.receipt.Namer()(b.receipt.Resolve(root), dir)})
}

// leaveCommitted spares the changes to a folder that a merge is to bring. What the guest has done on top of them waits.
func (b *job) leaveCommitted(g *gitPlan, root string, changes map[string]held.Change) {
	folder := g.folders[root]
	if folder == nil || len(g.unmerged) == 0 {
		return
	}
	type place struct {
		*checkout
		top string
	}
	places := map[string]place{}
	var placeOf func(dir string) place
	placeOf = func(dir string) place {
		found, known := places[dir]
		if known {
			return found
		}
		records := path.Join(folder.Path(), dir, ".git")
		if info, _ := folder.Lstat(path.Join(dir, ".git")); info.Exists {
			if pointer, ok := strings.CutPrefix(gitfile.Line(folder.FS(dir), ".git"), "gitdir: "); ok && path.IsAbs(pointer) {
				records = path.Clean(pointer)
			} else if ok {
				records = path.Join(folder.Path(), dir, pointer)
			}
			if found = (place{g.unmerged[records], dir}); g.branches[found.checkout] != "" {
				b.noteBranch(g.branches[found.checkout], root, dir)
				delete(g.branches, found.checkout)
			}
		} else if dir != "." {
			found = placeOf(path.Dir(dir))
		}
		places[dir] = found
		return found
	}
	placeOf(".")
	needed, shared := map[string]bool{}, b.receipt.Resolve(root)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(changes))) {
		at := placeOf(path.Dir(name))
		if rest, _ := below(cmp.Or(at.top, "."), name); at.checkout != nil && !needed[name] && at.committed(rest) && b.Paths.Has(shared, name) {
			c := changes[name]
			delete(changes, name)
			guest, err := c.Version()
			if committed, ok := at.version(rest, guest); ok && err == nil && committed.Same(guest) {
				changes[name], g.verdicts[path.Join(root, name)] = c, verdict{aside: true}
			} else if ok && err == nil {
				changes[name], g.verdicts[path.Join(root, name)] = c, verdict{rebase: new(held.Keep(b.store, committed))}
			}
		} else if changes[name].Data != "" {
			needed[path.Dir(name)] = true
		}
	}
}
