//go:build linux

package git

import (
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

const firstCommit = "git init -qb main; echo first > first; git add .; git commit -qm first\n"

// commit returns a script that commits a new file, with its name for a message.
func commit(name string) string {
	return "echo " + name + " > " + name + "; git add " + name + "; git commit -qm " + name + "\n"
}

func TestUndoKeepsTheUsersCommits(t *testing.T) {
	const pack = "git pack-refs --all\n"
	mine := commit("mine")
	// The steps are the guest's and the user's by turns.
	for name, steps := range map[string][]string{
		"on top":                 {commit("a"), mine},
		"in between":             {commit("a"), mine, commit("b")},
		"on the guest's branch":  {"git switch -qc topic;" + commit("a"), mine},
		"packed by the user":     {commit("a"), mine + pack},
		"packed by both":         {pack, mine + pack, commit("b")},
		"collected by the guest": {commit("a"), mine, commit("b") + "git gc -q"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			b.Host(firstCommit)
			s := b.Start("--offline")
			for i, step := range steps {
				if i%2 == 1 {
					b.Host(step)
				} else {
					s.Must(`until [ "$(git rev-parse HEAD 2> /dev/null)" = ` + b.Host("git rev-parse HEAD") + " ] && git diff --cached --quiet; do sleep 0.05; done\n" + step)
				}
			}
			s.Stop()
			for _, command := range []string{"undo", "undo --redo", "undo --force", "undo --force", "undo --redo --force"} {
				result := b.Run(strings.Fields(command)...)
				if log := b.Host("git fsck --no-dangling; git log --format=%s"); !strings.Contains(log, "mine") || result.Status != 0 {
					t.Fatalf("after %s the branch has %q: %v", command, log, result)
				}
			}
		})
	}
}

func TestRedoKeepsACommitThatWasPacked(t *testing.T) {
	b := newBox(t)
	b.Host(firstCommit + "git pack-refs --all")
	b.Must("run", "--offline", "--", "bash", "-ec", commit("a"))
	b.Must("undo")
	b.Host(commit("mine") + "git pack-refs --all")
	box.Holds(t, b.Run("undo", "--redo", "--force").Stderr, "kept .git: its refs have been packed since")
	box.Equal(t, b.Host("git fsck --no-dangling; git log --format=%s; git status -s"), "mine\nfirst\n?? a")
}
