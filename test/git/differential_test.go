//go:build linux

package git

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

var (
	commands = flag.Int("commands", 210, "how many commands the differential test deals")
	seed     = flag.Uint64("seed", 1, "of the differential test")
)

// A sequence has so many commands, and a sandbox serves one sequence for each shape.
const sequenceLength = 30

// TestGitInsideIsGitOutside runs the same commands on two copies of a repository, one of them through the share.
// It keeps to the process wall, where both sides have the same git.
func TestGitInsideIsGitOutside(t *testing.T) {
	for round := range (*commands-1)/(sequenceLength*len(shapes)) + 1 {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			b := box.New(t).Behind(settings.Process, "")
			b.Host(prelude + origins)
			sandbox := b.Start("--offline")
			for i, shape := range shapes {
				t.Run(shape.name, func(t *testing.T) {
					script := deal(rand.New(rand.NewPCG(*seed, uint64(round*len(shapes)+i))), shape)
					if compare(t, b.For(t), sandbox.For(t), shape, script); t.Failed() {
						t.Logf("%s\nto repeat: go test ./test/git -run '%s$' -seed %d -commands %d", script, t.Name(), *seed, *commands)
					}
				})
			}
		})
	}
}

func compare(t *testing.T, b *box.Box, sandbox *box.Sandbox, s shape, script string) {
	plain, shared, top := filepath.Join(b.Home, s.name), filepath.Join(b.Project, s.name), b.Project
	in := func(dir string) string { return prelude + "cd " + dir + "\n" }
	for _, dir := range []string{plain, shared} {
		b.Host(in(top) + "repo=" + dir + " other=" + filepath.Join(b.Home, "others", dir) + "\n" + s.setup + "\n" + addOtherWorktree)
	}
	const secret = "only the host has this"
	b.Host(in(shared) + "cp -p .env.production ~/committed; echo " + secret + " > .env.production")
	if s.ownSandbox {
		b.Project = shared
		sandbox = b.Start("--offline", "--share", filepath.Join(top, "origins")+":ro")
	}
	agree := func(what, want, got string) {
		t.Helper()
		if want, got = strings.ReplaceAll(want, plain, "."), strings.ReplaceAll(got, shared, "."); want != got {
			t.Errorf("%s:\n%s", what, udiff.Unified("git alone", "through the share", want, got))
		}
	}

	outcome, whole, _ := strings.Cut(b.Host(in(plain)+script+"echo ===; everything"), "===\n")
	agree("inside", outcome+whole, sandbox.Must(in(shared)+script+"everything"))
	agree("on the host", b.Host(in(plain)+"unguarded"), b.Host(in(shared)+"unguarded"))
	box.Equal(t, b.Host(in(shared)+"cat .env.production; cp -p ~/committed .env.production; git fsck --no-dangling"), secret)
	if result := b.Run("apply"); result.Status != 0 {
		t.Errorf("apply: %v", result)
	}
	agree("on the host, after apply", whole, b.Host(in(shared)+"everything"))
	box.Equal(t, b.Host(in(filepath.Join(b.Home, "others", shared))+"git show HEAD:only :only"), "committed\nstaged")
}

// deal returns a script of random commands, which prints the status of each.
func deal(random *rand.Rand, s shape) string {
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	var script strings.Builder
	for n := range sequenceLength {
		command := pick(everyday...)
		if len(s.commands) > 0 && random.IntN(4) == 0 {
			command = pick(s.commands...)
		}
		command = strings.NewReplacer(
			"$N", fmt.Sprint(n), "$FILE", pick(files...), "$BRANCH", pick("main", "left", "right", "lean"), "$TREE", ".claude/worktrees/"+pick("a", "b"),
		).Replace(command)
		fmt.Fprintf(&script, "try %d '%s'\n", n, command)
	}
	return script.String()
}
