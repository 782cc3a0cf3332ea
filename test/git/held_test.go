//go:build linux

package git

import (
	"regexp"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

const editorSettings = ".vscode/settings.json"

// heldBranches has a branch that changes a held file and adds one, and another that lacks it.
const heldBranches = `git init -qb main; mkdir .vscode; seq 9 > .vscode/settings.json; echo 1 > code; git add .; git commit -qm first
	git switch -qc editor; sed -i 1s/1/one/ .vscode/settings.json; mkdir .zed; echo zed > .zed/new; git add .; git commit -qm editor
	git switch -qc bare main; git rm -qr .vscode; git commit -qm bare; git switch -q main`

// inside runs a script in a new sandbox, which must succeed.
func inside(t *testing.T, b *box.Box, script string, flags ...string) box.Result {
	t.Helper()
	result := b.Run(append(append([]string{"run", "--offline"}, flags...), "--", "bash", "-ec", script)...)
	if result.Status != 0 {
		t.Fatalf("%s: %v", script, result)
	}
	return result
}

// holder returns the receipt that a sandbox's last words say to apply.
func holder(t *testing.T, result box.Result) string {
	t.Helper()
	id := regexp.MustCompile("take with `jetable apply (\\w+)`").FindStringSubmatch(result.Stderr)
	if id == nil {
		t.Fatalf("nothing is held: %v", result)
	}
	return id[1]
}

func expectNothingHeld(t *testing.T, b *box.Box, ids ...string) {
	t.Helper()
	for _, id := range ids {
		box.Equal(t, b.Must("diff", "--held", id), "")
	}
	if result := inside(t, b, "git status --porcelain"); result.Stdout != "" || strings.Contains(result.Stderr, "held") {
		t.Errorf("the next sandbox: %v", result)
	}
}

func TestTheNextSandboxSeesWhatIsHeld(t *testing.T) {
	for _, branch := range []string{"editor", "bare"} {
		for taken := range 2 {
			b := newBox(t)
			b.Host(heldBranches)
			first := inside(t, b, "git merge -q "+branch)
			box.Holds(t, first.Stderr, editorSettings, "your `git status` differs")
			box.Equal(t, b.Host("head -1 "+editorSettings), "1")

			second := inside(t, b, "git status --porcelain; echo 2 > code; git commit -qam second; git show --format= --name-only")
			box.Equal(t, second.Stdout, "code\n")
			ids := []string{holder(t, first), holder(t, second)}
			box.Holds(t, b.Must("diff"), editorSettings, "held since "+ids[0])

			b.Must("apply", ids[taken])
			box.Equal(t, b.Host("git status --porcelain; git diff --name-only "+branch), "code")
			b.Host("mkdir -p .vscode; echo mine > " + editorSettings + "; git add .; git commit -qm mine")
			expectNothingHeld(t, b, ids...)
		}
	}
}

func TestACheckoutThatComesBackLeavesNothingHeld(t *testing.T) {
	b := newBox(t)
	b.Host(heldBranches)
	if result := inside(t, b, "for branch in editor bare editor main; do git switch -q $branch; done"); strings.Contains(result.Stderr, "held") {
		t.Errorf("%v", result)
	}
	box.Holds(t, b.Run("apply").Stderr, "holds nothing to apply")

	for _, branch := range []string{"editor", "bare"} {
		away := holder(t, inside(t, b, "git switch -q "+branch))
		inside(t, b, "git switch -q main")
		expectNothingHeld(t, b, away)
	}
}

func TestUndoOfALaterSandboxHoldsTheEarlierChangeAgain(t *testing.T) {
	b := newBox(t)
	b.Host(heldBranches)
	inside(t, b, "git switch -q editor")
	inside(t, b, "git switch -q main")
	b.Must("undo")
	box.Equal(t, inside(t, b, "git status --porcelain; git branch --show-current; head -1 "+editorSettings).Stdout, "editor\none\n")
}

func TestWhatIsHeldGivesWayToTheUser(t *testing.T) {
	b := newBox(t)
	b.Host(heldBranches)
	inside(t, b, "git merge -q editor")
	const look = "git status --porcelain; sed -n '1p;$p' " + editorSettings
	for _, step := range [][2]string{
		{"echo mine >> " + editorSettings, " M " + editorSettings + "\none\nmine\n"},
		{"echo other > " + editorSettings, " M " + editorSettings + "\nother\nother\n"},
		{"git reset -q --hard HEAD~", "1\n9\n"},
	} {
		b.Host(step[0])
		box.Equal(t, inside(t, b, look).Stdout, step[1])
	}
}

func TestWhatIsNotLent(t *testing.T) {
	b := newBox(t)
	b.Host(heldBranches + "; echo SECRET > .npmrc")
	inside(t, b, "echo reviewed > code; echo reviewed > .envrc", "--review")
	undone := holder(t, inside(t, b, "echo undone > .mcp.json"))
	b.Must("undo", undone)
	lender := holder(t, inside(t, b, "echo more >> .npmrc; echo lent > .bashrc"))
	box.Equal(t, inside(t, b, "cat code .bashrc; cat .envrc .mcp.json .npmrc 2> /dev/null || true; echo changed > .bashrc", "--hide", ".npmrc", "--review").Stdout, "1\nlent\n")
	box.Holds(t, b.Must("diff", "--held", lender), "+lent")

	b.Host("cd ..; mv project old; mkdir project") // another project, at the same path
	box.Equal(t, inside(t, b, "ls -A").Stdout, "")
}

func TestARebaseGoesOnInTheNextSandbox(t *testing.T) {
	b := newBox(t)
	b.Host(firstCommit + "git switch -qc topic; echo topic > first; git commit -qam topic; git switch -q main; echo main > first; git commit -qam main")
	inside(t, b, "git rebase main topic || test -d .git/rebase-merge")
	box.Equal(t, inside(t, b, "echo both > first; git add first; GIT_EDITOR=true git rebase --continue >&2; git log --format=%s").Stdout, "topic\nmain\nfirst\n")
	expectNothingHeld(t, b)
}

func TestAHeldFileOutlivesTheLoanOfItsFolder(t *testing.T) {
	b := newBox(t)
	b.Host(firstCommit)
	lender := holder(t, inside(t, b, "mkdir .vscode; echo a > .vscode/a"))
	inside(t, b, "echo b > .vscode/b")
	b.Must("undo", lender)
	box.Equal(t, inside(t, b, "ls .vscode").Stdout, "b\n")
}

func TestWhatIsHeldInAnotherShareIsLent(t *testing.T) {
	b := newBox(t)
	b.Host("mkdir ../other")
	holder(t, inside(t, b, "echo lent > ../other/.envrc", "--share", "../other:rw"))
	box.Equal(t, inside(t, b, "cat ../other/.envrc; touch file", "--share", "../other:ro").Stdout, "lent\n")
}
