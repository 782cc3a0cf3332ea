//go:build linux

package git

// prelude makes commits repeatable, and defines what the differential test's scripts use.
const prelude = `export LC_ALL=C GIT_EDITOR=true GIT_{AUTHOR,COMMITTER}_DATE='2020-01-01T00:00:00Z'
export GIT_CONFIG_COUNT=3 GIT_CONFIG_KEY_0=protocol.file.allow GIT_CONFIG_VALUE_0=always
export GIT_CONFIG_KEY_1=maintenance.auto GIT_CONFIG_VALUE_1=false GIT_CONFIG_KEY_2=core.fsync GIT_CONFIG_VALUE_2=none
umask 022
try() { if (eval "$2") &> /dev/null; then echo "$1 works: $2"; else echo "$1 fails: $2"; fi; }
edit() { mkdir -p "$(dirname "$1")" && echo "$2" >> "$1"; }
records() { git rev-parse --symbolic-full-name HEAD HEAD~0; git for-each-ref; git stash list; git ls-files -s; }
contents() { find . -name .git -prune -o "$@" -printf '%p %y %m %l\n' -type f -exec sha1sum {} + | sort; }
everything() {
	git worktree list --porcelain | awk '/^worktree/ { other = /others/ } !other'
	for dir in . .claude/worktrees/* sub added; do
		if test -e $dir/.git; then (cd $dir; echo $dir; records; git ls-files -t; git status --porcelain --branch) 2> /dev/null || echo broken; fi
	done
	contents -true
}
unguarded() { records; contents ! -type d ! -name '.env*' ! -name .gitmodules ! -path '*/.vscode/*'; }
`

// origins are what the repositories are cloned from. The branches differ in plain, hidden and held files.
const origins = `mkdir origins; cd origins
git init -q sub; (cd sub; edit lib 1; git add .; git commit -qm one; edit lib 2; git commit -qam two)
git init -q main; cd main; git config uploadpack.allowFilter true
for file in a src/b src/deep/c docs/d .env.production src/.env .vscode/settings.json; do edit $file $file; done
printf '*.log\n.claude/worktrees\n' > .gitignore; ln -s a link; git add .; git commit -qm one; edit a two; git commit -qam two
git switch -qc left; edit src/b left; edit .env.production left; git commit -qam left
git switch -qc right main; edit docs/d right; edit .vscode/settings.json right; chmod +x a; git commit -qam right
git switch -qc lean main; git rm -qr src .vscode; git commit -qm lean; git switch -q main
`

var files = []string{"a", "src/b", "src/deep/c", "docs/d", "new/e", "build.log", ".env.production", "src/.env", ".vscode/settings.json"}

// A shape is a kind of repository. Its setup makes one at $repo, and ends there.
type shape struct {
	name, setup string
	commands    []string // besides everyday's
	ownSandbox  bool     // it is the project, and not a folder in it
}

func clone(flags string) string {
	return "git clone -q " + flags + " file://$PWD/origins/main $repo; origins=$PWD/origins; cd $repo\n" +
		"for branch in left right lean; do git branch -q $branch origin/$branch; done\n"
}

const addOtherWorktree = `git worktree add -q --detach $other; cd $other; echo committed > only; git add only; git commit -qm only; echo staged > only; git add only`

// On a branch that lacks .gitattributes, git's results would depend on whether it reads a file again, and so on the clock.
const alwaysLFS = "cp .gitattributes .git/info/attributes;"

var shapes = []shape{
	{name: "plain", setup: clone("")},
	{name: "sparse", setup: clone("") + "git sparse-checkout set --sparse-index src", commands: []string{
		"git sparse-checkout set src", "git sparse-checkout set docs .vscode", "git sparse-checkout add new",
		"git sparse-checkout disable", "git sparse-checkout reapply",
	}},
	{name: "shallow", setup: clone("--depth 1 --no-single-branch"), commands: []string{"git fetch --deepen 1", "git fetch --unshallow", "git pull --no-rebase"}},
	{name: "partial", setup: clone("--filter=blob:none"), commands: []string{"git log -p --all", "git fetch", "git diff $BRANCH"}},
	{name: "linked", ownSandbox: true, setup: "linked=$repo repo=$other.main; " + clone("") + "git switch -q --detach; git worktree add -q $linked main"},
	{name: "submodules", setup: clone("") + "git submodule -q add $origins/sub; git commit -qm sub", commands: []string{
		"git submodule update --init", "git submodule deinit -f sub", "git submodule sync", "git submodule add ../sub added",
		"edit sub/lib $N && git -C sub commit -am $N", "git -C sub switch --detach HEAD~ && git add sub", "git switch --recurse-submodules $BRANCH",
	}},
	{name: "lfs", setup: clone("") + "git lfs install --local; git lfs track '*.bin';" + alwaysLFS + "edit one.bin 1; git add .; git commit -qm lfs", commands: []string{
		"edit one.bin $N && git commit -am $N", "edit src/two.bin $N && git add -A", "rm one.bin && git lfs checkout", "git lfs fsck", "git lfs track *.$N",
	}},
}

// everyday are the commands that are dealt. Many fail, which they must then do on both sides.
var everyday = []string{
	"edit $FILE $N", "edit $FILE $N && git add $FILE", "edit $FILE $N && git commit -am $N", "edit $FILE $N && git add -A && git commit -m $N",
	"git add -A", "git commit -am $N", "git commit --amend -m $N", "rm $FILE", "git rm $FILE", "git rm --cached $FILE", "git mv $FILE docs/$N", "git mv src lib",
	"chmod +x $FILE", "git restore $FILE", "git checkout $BRANCH -- $FILE",
	"git stash", "edit $FILE $N && git stash -u", "git stash pop",
	"git switch $BRANCH", "git switch -f $BRANCH", "git switch -c topic$N", "git switch --detach $BRANCH",
	"git merge $BRANCH", "git merge $BRANCH || git merge --abort", "git cherry-pick $BRANCH", "git revert HEAD",
	"git rebase $BRANCH", "git rebase --autostash $BRANCH || git rebase --abort", "git add -A && git rebase --continue",
	"git reset --hard", "git reset --hard $BRANCH", "git reset HEAD~", "git reset --soft HEAD~", "git clean -fd", "git clean -fdx",
	"git gc", "git gc --prune=now", "git repack -ad && git prune", "git tag v$N",
	"git worktree add -b tree$N $TREE $BRANCH", "cd $TREE && edit $FILE $N && git commit -am $N", "git worktree remove --force $TREE",
	"rm -r $TREE && git worktree prune", "git worktree prune",
}
