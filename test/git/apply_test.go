//go:build linux

package git

import (
	"regexp"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

const branchesAndStatus = "git fsck --no-dangling; git for-each-ref --format='%(refname:short) %(subject)' refs/heads; git branch --show-current; git status --porcelain"

// mergeCommand returns the command that apply has printed, or "".
func mergeCommand(result box.Result) string {
	return regexp.MustCompile("git (-C [^`]* )?merge [^`]*").FindString(result.Stderr)
}

func TestApplyDropsNoCommit(t *testing.T) {
	const pack, parted = "git pack-refs --all\n", "jetable/try theirs\nmain mine\nmain"
	theirs, mine := commit("theirs"), commit("mine")
	for name, c := range map[string]struct{ before, guest, user, want, merge string }{
		"both commit":           {"", theirs, mine, parted, "jetable/try"},
		"packed before":         {pack, theirs, mine, parted, "jetable/try"},
		"packed before and now": {pack, theirs, mine + pack, parted, "jetable/try"},
		"collected by both":     {"", theirs + "git gc -q --prune=now", mine + "git gc -q --prune=now", parted, "jetable/try"},
		"collected inside":      {pack, theirs + "git gc -q --prune=now", mine, parted, "jetable/try"},
		"detached inside":       {"", "git switch -q --detach;" + theirs, mine, parted, "jetable/try"},
		"the name is taken":     {"git switch -qc jetable/try;" + commit("old") + "git switch -q main", theirs, mine, "jetable/try old\njetable/try-2 theirs\nmain mine\nmain", "jetable/try-2"},
		"a new branch inside":   {"", "git switch -qc topic;" + theirs, mine, "main mine\ntopic theirs\nmain", "topic"},
		"a new branch outside":  {"", theirs, "git switch -qc topic;" + mine, "main theirs\ntopic mine\ntopic", "main"},
		"deleted inside":        {"git branch topic; git branch old;" + pack, "git branch -qD old topic", "git switch -q topic;" + mine + "git switch -q main", "main first\ntopic mine\nmain", ""},
		"only collected inside": {"", "git gc -q --prune=now", mine, "main mine\nmain", ""},
		"only looked at":        {"", theirs, "touch first; git status; git branch other", "main theirs\nother first\nmain", ""},
		"only packed outside":   {pack, theirs, "git gc -q", "main theirs\nmain", ""},
		"switched to yours":     {mine + "git branch topic", "git switch -q topic;" + theirs, "git branch -f topic $(git commit-tree -m other -p main main^{tree})", "jetable/try theirs\nmain mine\ntopic other\nmain", "jetable/try"},
		"only switched":         {"git branch topic", "git switch -q topic; git branch other", "git switch -q topic;" + mine + "git switch -q main", "main first\nother first\ntopic mine\nmain", ""},
		"below your branch":     {"", "git switch -qc fix/a;" + theirs, "git branch fix;" + mine, "fix first\n" + parted, "jetable/try"},
		"above your branch":     {"", "git switch -qc fix;" + theirs, "git branch fix/a;" + mine, "fix/a first\n" + parted, "jetable/try"},
		"in another case":       {"", "git switch -qc Main;" + theirs, mine, parted, "jetable/try"},
		"amended inside":        {"", "git commit -q --amend -m theirs", "git branch other", "main theirs\nother first\nmain", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.Host(firstCommit + c.before)
			inside(t, b, c.guest, "--review", "--name", "try")
			b.Host(c.user)
			before := b.Host(branchesAndStatus)
			for i, command := range []string{"apply --force", "apply", "apply --force"} {
				result := b.Run(strings.Fields(command)...)
				if got := strings.TrimPrefix(mergeCommand(result), "git merge "); got != c.merge && i == 0 || result.Status != 0 && name != "deleted inside" {
					t.Errorf("%s: %v", command, result)
				}
				box.Equal(t, b.Host(branchesAndStatus), c.want)
			}
			b.Must("undo")
			box.Equal(t, b.Host(branchesAndStatus), before)
			if b.Must("undo", "--redo"); c.merge != "" {
				box.Equal(t, b.Host("git merge -q --no-edit "+c.merge+"; cat mine theirs; git status --porcelain"), "mine\ntheirs")
				box.Equal(t, b.Must("diff", "--held", "--all"), "")
			}
		})
	}
}

func TestWhatIsNotCommittedFollowsTheMerge(t *testing.T) {
	b := newBox(t)
	b.Host("git init -qb main; seq 9 > long; git add .; git commit -qm first")
	inside(t, b, "sed -i 1s/1/one/ long; mkdir new; echo a > new/a; git add .; git commit -qm theirs; sed -i 9s/9/nine/ long; echo b | tee -a new/a > new/b", "--review")
	b.Host("sed -i 5s/5/five/ long; git commit -qam mine")
	merge := mergeCommand(b.Run("apply"))
	box.Equal(t, b.Host("git status --porcelain -uall; "+merge+" -q --no-edit >&2"), "?? new/b")
	b.Must("apply")
	box.Equal(t, b.Host("git status --porcelain; cat long new/a | xargs"), " M long\n M new/a\n?? new/b\none 2 3 4 five 6 7 8 nine a b")
}

func TestApplyKeepsWhatTheUserStagedOrStashed(t *testing.T) {
	b := newBox(t)
	b.Host(firstCommit)
	inside(t, b, "echo theirs >> first; git stash -q;"+commit("theirs"), "--review")
	b.Host("echo stashed >> first; git stash -q; echo staged > staged; git add staged")
	result := b.Run("apply", "--force")
	box.Holds(t, result.Stderr, "conflict in .git/refs/stash")
	box.Equal(t, b.Host(mergeCommand(result)+" -q; git stash pop -q; git status --porcelain; cat first theirs"), " M first\nA  staged\nfirst\nstashed\ntheirs")
}

func TestApplyRemovesNoRepositoryThatWasUsed(t *testing.T) {
	b := newBox(t)
	b.Host(firstCommit)
	inside(t, b, "rm -rf .git", "--review")
	b.Host(commit("mine"))
	box.Holds(t, b.Run("apply", "--force").Stderr, "conflict in .git: git has been used")
	box.Equal(t, b.Host("git fsck --no-dangling; git log --format=%s"), "mine\nfirst")
}

func TestASandboxGoesOnFromItsOwnCommits(t *testing.T) {
	b := newBox(t)
	b.Host(firstCommit)
	s := b.Start("--offline", "--review", "--name", "try")
	s.Must(commit("a"))
	b.Host(commit("mine"))
	b.Must("apply")
	box.Equal(t, s.Must(commit("b")+"git log --format=%s"), "b\na\nfirst")
	box.Equal(t, b.Host(mergeCommand(b.Run("apply"))+" -q --no-edit; cat a b mine; git branch --format='%(refname:short)'"), "a\nb\nmine\njetable/try\nmain")
}

func TestApplyInALinkedWorktreeAndASubmodule(t *testing.T) {
	b := newBox(t)
	b.Host("cd ..; git init -qb main sub; (cd sub;" + commit("first") + "); mkdir main; cd main;" + firstCommit + `git worktree add -qb linked ../project; cd ../project
		git -c protocol.file.allow=always submodule -q add $PWD/../sub; git commit -qm sub`)
	inside(t, b, commit("theirs")+"cd sub;"+commit("inner"), "--review", "--name", "try")
	b.Host(commit("mine") + "cd sub;" + commit("own"))
	commands := regexp.MustCompile("git (-C [^`]* )?merge jetable/try").FindAllString(b.Run("apply", "--force").Stderr, -1)
	box.Equal(t, b.Host(strings.Join(commands, " -q --no-edit;")+" -q --no-edit; cat mine theirs sub/own sub/inner"), "mine\ntheirs\nown\ninner")
}

func TestAForksCommitsArriveAsABranch(t *testing.T) {
	b := box.New(t)
	b.Host(firstCommit)
	b.Must("run", "--offline", "--keep", "-d", "--name", "dev", "--", "sleep", "infinity")
	b.Must("fork", "dev", "try")
	b.Must("exec", "try", "--", "bash", "-ec", commit("theirs"))
	b.Host(commit("mine"))
	box.Equal(t, mergeCommand(b.Run("apply", "--force", "try")), "git merge jetable/try")
	box.Equal(t, b.Host(branchesAndStatus), "jetable/try theirs\nmain mine\nmain")
}

func TestApplyGoesOnFromAHeadThatHasArrived(t *testing.T) {
	b := newBox(t)
	b.Host(firstCommit)
	inside(t, b, "git switch -qc topic;"+commit("theirs"), "--review")
	b.Host("echo ref: refs/heads/topic > .git/HEAD") // as a killed apply leaves it
	b.Must("apply")
	box.Equal(t, b.Host(branchesAndStatus), "main first\ntopic theirs\ntopic")
}

func TestApplyJoinsShallowFetches(t *testing.T) {
	b := newBox(t)
	b.Host("git init -q ../up; (cd ../up;" + firstCommit + "git switch -qc a;" + commit("a1") + commit("a2") + "git switch -qc b main;" + commit("b1") + commit("b2") + `)
		git clone -qb main --depth 1 file://$PWD/../up .; git clone -q --bare ../up up; echo up >> .git/info/exclude`)
	inside(t, b, "git fetch -q --depth 1 file://$PWD/up a:a", "--review")
	b.Host("git fetch -q --depth 1 file://$PWD/up b:b")
	b.Must("apply")
	box.Equal(t, b.Host(branchesAndStatus), "a a2\nb b2\nmain first\nmain")
}

func TestASandboxAmendsWhatItPackedAndWasApplied(t *testing.T) {
	b := newBox(t)
	b.Host(firstCommit)
	s := b.Start("--offline", "--review")
	for _, step := range []string{commit("a"), commit("b") + "git gc -q", "git commit -q --amend -m amended"} {
		s.Must(step)
		b.Must("apply")
	}
	box.Equal(t, b.Host(branchesAndStatus), "main amended\nmain")
}

func TestApplyKeepsACommitThatTheSandboxSawAndAmended(t *testing.T) {
	b := newBox(t)
	b.Host(firstCommit)
	s := b.Start("--offline", "--review", "--name", "try")
	b.Host(commit("mine"))
	s.Must(`until [ "$(git log -1 --format=%s)" = mine ]; do sleep 0.05; done; git commit -q --amend -m theirs
		for name in a..b x.lock/y; do echo "$(git rev-parse HEAD) refs/heads/$name" >> .git/packed-refs; done`)
	b.Must("apply", "--force")
	box.Equal(t, b.Host(branchesAndStatus), "jetable/try theirs\nmain mine\nmain")
}
