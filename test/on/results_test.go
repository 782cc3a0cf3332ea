//go:build linux

package on

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestResultsComeBackThroughApply(t *testing.T) {
	w := newWorld(t, settings.GVisor)
	tree.Write(t, w.Project, map[string]string{
		"edit": "old\n", "both": "old\n", "gone/file": "x", "swap": "a file", "link": "-> edit", "tool": "#!/bin/sh", "odd \xff name": "x",
		".env": "KEY=hidden-value", "certs/a.pem": "hidden-value", "node_modules/x": "hidden-value",
	})
	w.Host("git init -q && git add edit both && git commit -qm first")
	result := w.sh(`pwd; ls -A | tr '\n' ' '; dmesg | grep -c gVisor; cat edit; test -x tool
		test -z "$(grep -r hidden.value .)"
		echo new >edit; echo theirs >both; rm -r gone swap; mkdir -p swap/deep; echo x >swap/deep/file; ln -sf both link; chmod -x tool
		git commit -qam second; git log -1 --format=%an
		echo evil >.git/hooks/pre-commit; mkdir .vscode; echo {} >.vscode/tasks.json; echo x >Makefile`,
		"--hide", "*.pem", "--guest-only", "node_modules", "--hold", "Makefile")
	box.Holds(t, result.Stdout, w.Project+"\n", "odd \xff name", "\nTest\n")
	box.Holds(t, result.Stderr, "sending ", "hid .env, certs/a.pem from", "jetable apply ")
	box.Equal(t, w.Read("edit"), "old\n")
	if left := w.onServer("work/tasks/*/files"); len(left) > 0 {
		t.Errorf("the server keeps %q after all was fetched", left)
	}
	w.server.Host(`! grep -rq hidden-value ~`)

	w.sshd.UpLimit.Store(1) // the rest needs no server
	var report receipt.Report
	must(t, json.Unmarshal([]byte(w.Must("receipt", "--on", "vps", "--json")), &report))
	if report.On != "vps" || report.Isolation != "gvisor" || report.ExitCode == nil || *report.ExitCode != 0 || !strings.Contains(strings.Join(report.Read, " "), "edit") {
		t.Errorf("%+v", report)
	}
	box.Holds(t, w.Must("diff"), "-old\n+new", "+evil")

	w.Write("both", "mine\n")
	before := tree.Take(t, w.Project).Timeless()
	result = w.ends(1, "apply", "--on", "vps")
	box.Holds(t, result.Stderr, "conflict in both", "still held", ".git/hooks/pre-commit, .vscode/tasks.json, Makefile")
	box.Equal(t, w.Read("edit")+w.Read("both")+w.Read("swap/deep/file")+w.Read(".env"), "new\nmine\nx\nKEY=hidden-value")
	w.lacks("gone", ".git/hooks/pre-commit", ".vscode", "Makefile")
	box.Equal(t, w.Host("git log --format=%s; readlink link; test ! -x tool"), "second\nfirst\nboth")
	box.Holds(t, w.Must("diff", "--held", "--stat"), "pre-commit")
	w.Must("apply", "--held", "--", "Makefile")
	box.Equal(t, w.Read("Makefile"), "x\n")
	w.lacks(".git/hooks/pre-commit")

	w.Must("undo")
	tree.Take(t, w.Project).Timeless().Expect(t, before)
}

func TestEachTaskHasAFreshCopy(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Write("file", "one\n")
	w.sh("echo changed >file; touch litter")
	box.Equal(t, w.sh("cat file; ls").Stdout, "one\nfile\n")
	w.Host("cp -p file ../was; echo two >file; touch -r ../was file") // the same size and time
	box.Equal(t, w.sh("cat file").Stdout, "two\n")
	w.lacks("litter")
}

func TestAServerKeepsItsOwnDependencies(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Host("git init -q; echo node_modules >.gitignore; mkdir node_modules; echo here >node_modules/f")
	box.Holds(t, w.sh("test ! -e node_modules").Stderr, "has its own node_modules")
	w.sh("mkdir node_modules; echo there >node_modules/f")
	w.sh("echo reviewed >node_modules/f", "--review")
	box.Equal(t, w.sh("cat node_modules/f").Stdout, "there\n")
	box.Equal(t, w.Read("node_modules/f"), "here\n")
}

func TestASandboxIsNotPassedOverBeforeItsServerIsAsked(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Must("run", "--isolation", "process", "--", "sh", "-c", "echo here >first")
	w.Must("run", "--on", "vps", "--name", "away", "-d", "--", "sleep", "600")
	box.Holds(t, w.Must("diff"), "+here")
	w.Must("exec", "--on", "vps", "away", "--", "sh", "-c", "echo there >second")
	w.Must("run", "--isolation", "process", "--", "true")
	box.Holds(t, w.ends(0, "undo").Stderr, "of away on vps", "nothing to undo")
	box.Holds(t, w.Must("diff"), "+there")
	box.Holds(t, w.ends(125, "receipt", "--rm", "--force", "away").Stderr, "runs or is kept")
	w.Must("stop", "--on", "vps", "away")
	box.Holds(t, w.ends(125, "receipt", "--rm", "away").Stderr, "holds second")
}

func TestOtherFoldersAndWorktrees(t *testing.T) {
	w := newWorld(t, settings.Process)
	main, docs := filepath.Join(w.Project, "../main"), filepath.Join(w.Project, "../docs")
	w.Write(filepath.Join(docs, "guide"), "read me\n")
	w.Host("git init -q ../main; git -C ../main commit -q --allow-empty -m first; git -C ../main worktree add -q ../project; mkdir vendor; echo v >vendor/lib")
	result := w.sh(`cat ../docs/guide vendor/lib; for dir in ../docs vendor; do touch $dir/x 2>/dev/null || echo refused; done
		echo x >new; git add new; git commit -qm second`, "--share", docs+":ro", "--share", "vendor:ro")
	box.Equal(t, result.Stdout, "read me\nv\nrefused\nrefused\n")
	w.Must("apply")
	box.Equal(t, w.Host("git -C "+main+" log --format=%s project; git status --short"), "second\nfirst\n?? vendor/")
	box.Holds(t, w.Must("receipt"), filepath.Join(docs, "guide"))
}

func TestACommandFeelsLocal(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Env = append(w.Env, "MINE=of the laptop")
	command := w.Command("run", "--on", "vps", "-e", "MINE", "--", "sh", "-c", `tr a-z A-Z; echo "$MINE" >&2; exit 7`)
	command.Stdin = strings.NewReader(strings.Repeat("abc", 1<<20))
	if result := w.Finish(command); result.Stdout != strings.Repeat("ABC", 1<<20) || result.Stderr != "of the laptop\n" || result.Status != 7 {
		t.Errorf("status %d, %d bytes, %q", result.Status, len(result.Stdout), result.Stderr)
	}
	box.Equal(t, w.Host("yes | "+w.Command().Path+" run --on vps -- head -1"), "y")
	w.ends(127, "run", "--on", "vps", "--", "no-such-program")
	box.Holds(t, w.ends(124, "run", "--on", "vps", "--timeout", "1s", "--", "sleep", "600").Stderr, "time limit")
	box.Holds(t, w.ends(125, "run", "--on", "vps", "--host-port", "80", "--", "true").Stderr, "cannot reach")
	box.Holds(t, w.ends(125, "run", "--on", "vps", "--keep", "--", "true").Stderr, "the process wall cannot give `keep`")
	box.Holds(t, w.ends(125, "run", "--on", "other", "--", "true").Stderr, "jetable remote setup other")
	box.Holds(t, w.ends(125, "exposure", "--on", "vps").Stderr, "this computer only")
	box.Holds(t, w.ends(125, "attach", "--on", "vps", "nothing").Stderr, "`jetable ls --on vps`")
}

func TestOnIsASettingThatNeedsTrust(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Write("jetable.toml", `on = "VPS"`)
	box.Holds(t, w.ends(125, "run", "--", "true").Stderr, `on = "VPS"`, "jetable trust")
	w.Must("ls")
	if w.sshd.Up.Load() > 0 {
		t.Fatal("a file that is not trusted reached the server")
	}
	w.Must("trust")
	name := w.Must("run", "-d", "--", "sleep", "600")
	box.Equal(t, w.Must("ls", "-q"), name)
	box.Equal(t, w.Must("ls", "-q", "--on", "local"), "")
	w.Must("run", "--on", "local", "--isolation", "process", "--", "touch", "here")
	w.Read("here")
	box.Holds(t, w.Must("receipt", "--on", "vps"), name, "running")
}
