package restore

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/history/held"
	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/host/nofollow"
)

const (
	errBothMoved refusal = "you have moved it too, and yours stays"
	errNoRefs    refusal = "git has been used on it since, and the sandbox's refs cannot be merged with yours"
)

// mergeRefs takes each ref that only the guest has moved. A branch that the user has
// moved too, or that is pinned by a checkout which stays, arrives under another name.
func (p *parting) mergeRefs(pinned map[string]bool, current string) {
	p.next, p.diverted = maps.Clone(p.host), map[string]string{}
	refs := []string{}
	for name := range p.changes {
		if strings.HasPrefix(name, "refs/") && p.waits(name) && (p.base(name).IsFile() || p.guest(name).IsFile()) {
			refs = append(refs, name)
		}
	}
	if p.waits("packed-refs") {
		refs = slices.AppendSeq(slices.AppendSeq(refs, maps.Keys(p.basePacked)), maps.Keys(p.guestPacked))
	}
	slices.Sort(refs)
	var parted []string
	for _, ref := range slices.Compact(refs) {
		base, guest := p.sides(ref)
		host, isBranch := p.host[ref], strings.HasPrefix(ref, gitfile.Branches)
		switch {
		case guest == base || guest == host || !gitfile.IsRef(ref) || guest != "" && !gitfile.IsName(guest) && (host != "" || !strings.HasPrefix(guest, "ref: refs/")):
		case !pinned[ref] && (host == base || host == "" && base == "?" || isBranch && p.graph.Contains(guest, host)):
			if p.next[ref] = guest; guest == "" {
				delete(p.next, ref)
			}
		case isBranch && guest != "":
			if !p.graph.Contains(host, guest) {
				parted = append(parted, ref)
			}
		case !strings.HasPrefix(ref, "refs/remotes/"):
			for _, name := range []string{ref, "logs/" + ref, "packed-refs"} {
				p.verdicts[name] = verdict{refusal: errBothMoved, listAs: path.Join(p.dir, ref)}
			}
		}
	}
	for _, ref := range append(parted, p.dropClashes()...) {
		suffix := "-" + strings.ReplaceAll(strings.TrimPrefix(ref, gitfile.Branches), "/", "-")
		if ref == current {
			suffix = ""
		}
		_, guest := p.sides(ref)
		p.diverted[ref] = p.branchFor(guest, suffix, pinned)
	}
}

// dropClashes takes the new branches that cannot stand beside the user's out of next, and returns them.
// Git cannot have a branch and a folder of one name, and many disks take two cases for one name.
func (p *parting) dropClashes() (clashes []string) {
	refs, folders := map[string]bool{}, map[string]bool{}
	for ref := range p.host {
		if name := strings.ToLower(ref); p.next[ref] != "" {
			for refs[name] = true; name != "."; name = path.Dir(name) {
				folders[name] = true
			}
		}
	}
	for _, ref := range slices.Sorted(maps.Keys(p.next)) {
		if p.host[ref] != "" || !strings.HasPrefix(ref, gitfile.Branches) {
			continue
		}
		name := strings.ToLower(ref)
		clash := folders[name]
		for ; name != "." && !clash; name = path.Dir(name) {
			clash = refs[name]
		}
		if clash {
			delete(p.next, ref)
			clashes = append(clashes, ref)
		}
	}
	return clashes
}

// branchFor puts a commit on a branch of the sandbox's, and returns that. It moves none that is pinned or has other commits.
func (p *parting) branchFor(commit, suffix string, pinned map[string]bool) string {
	stem := gitfile.Branches + "jetable/" + p.name + suffix
	if p.next[gitfile.Branches+"jetable"] != "" { // Git cannot have a branch and a folder of one name.
		stem = gitfile.Branches + "jetable-" + p.name + suffix
	}
	for n, ref := 2, stem; ; n, ref = n+1, stem+"-"+strconv.Itoa(n) {
		if there := p.next[ref]; there == commit || !pinned[ref] && !p.now(ref).IsDir() && (there == "" || p.graph.Contains(commit, there)) {
			p.next[ref] = commit
			return ref
		}
	}
}

// judgeFiles decides about each change to the git directory that has no verdict yet.
func (p *parting) judgeFiles() {
	for name := range p.changes {
		if _, judged := p.verdicts[name]; judged || name == p.dir {
			continue
		}
		ref, isLog := strings.CutPrefix(name, "logs/")
		switch isRef := ref == "refs" || strings.HasPrefix(ref, "refs/"); {
		case isRef && p.guest(name).IsDir() && !p.now(name).Exists:
		case isRef:
			_, guest := p.sides(ref)
			taken := p.next[ref] == guest && p.next[ref] != p.host[ref] && !p.now(name).IsDir()
			// A loose ref that is gone has only been packed, unless the ref is gone too.
			taken = taken && (isLog || guest == valueOf(p.guest(name)))
			v := verdict{force: taken, aside: !taken}
			if !taken && !isLog && p.waits(name) && guest != "" && guest == p.next[ref] { // The guest's next move starts from there.
				v.rebase = new(held.Keep(p.store, p.file(guest+"\n")))
			}
			p.verdicts[name] = v
		case !isRecord(name):
		case name == "packed-refs", p.conflicts(name), isObject(name) && (p.now(name).Exists || isSummary(name)):
			p.verdicts[name] = verdict{aside: true}
		}
	}
}

// isSummary reports whether a file lists objects or packs, and would be wrong about those of both sides.
func isSummary(name string) bool {
	return strings.HasPrefix(name, "objects/info/") || strings.HasPrefix(path.Base(name), "multi-pack-index")
}

// refTargets returns what it takes, beside the guest's own files, for the refs to be as next says.
func (p *parting) refTargets() (targets []*target) {
	write := func(name, content string) { targets = append(targets, p.write(name, content)) }
	gone := map[string]bool{}
	for ref := range p.host {
		if gone[ref] = p.next[ref] == ""; gone[ref] && !p.verdicts[ref].force && p.now(ref).Exists {
			write(ref, "")
		}
	}
	if packed := text(p.now("packed-refs")); gitfile.WithoutRefs(packed, gone) != packed {
		write("packed-refs", gitfile.WithoutRefs(packed, gone))
	}
	for ref, value := range p.next {
		if value != p.host[ref] && !p.verdicts[ref].force {
			write(ref, value+"\n")
		}
	}
	return targets
}

// shallowTargets adds the commits at which the guest's fetches ended to those at which the user's did. Git would miss their parents.
func (p *parting) shallowTargets() []*target {
	if !p.waits("shallow") || !p.conflicts("shallow") {
		return nil
	}
	ends, known := strings.Fields(text(p.now("shallow"))), map[string]bool{}
	for _, commit := range slices.Concat(ends, strings.Fields(text(p.base("shallow")))) {
		known[commit] = true
	}
	own := len(ends)
	for commit := range strings.FieldsSeq(text(p.guest("shallow"))) {
		if gitfile.IsName(commit) && !known[commit] {
			ends, known[commit] = append(ends, commit), true
		}
	}
	if len(ends) == own {
		return nil
	}
	return []*target{p.write("shallow", strings.Join(ends, "\n")+"\n")}
}

// write returns the target that gives a file some content, or removes it for none.
func (p *parting) write(name, content string) *target {
	var want journal.Version
	if content != "" {
		want = p.file(content)
	}
	return &target{path: path.Join(p.dir, name), want: want, held: true, decide: unlessMoved(p.now(name), want)}
}

// file returns a version such as the user's git would write.
func (p *parting) file(content string) journal.Version {
	return journal.Text(nofollow.Info{Exists: true, Mode: p.now("HEAD").Mode & fs.ModePerm, ModTime: time.Now(), UID: uint32(os.Getuid()), GID: uint32(os.Getgid())}, content)
}

// unlessMoved decides for want, if the file is still as it was seen.
func unlessMoved(seen, want journal.Version) func(journal.Version) (journal.Version, error) {
	return func(now journal.Version) (journal.Version, error) {
		if !now.Info.Same(seen.Info) || now.ID != seen.ID {
			return now, errGitUsed
		}
		return want, nil
	}
}
