//go:build linux && platforms

package platforms

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/test/fixture/box"
)

// A computer is an emulated Debian 13 with the jetable under test installed, and no network.
// Its one account, "user", has no sudo, and has the default image in its store.
type computer struct {
	// outer is this computer's side. Its project is shared at the same path, and is the way to hand over files.
	outer *box.Box
	name  string
	t     testing.TB
}

// newComputer starts one. That copies a gigabyte, so share it among subtests.
func newComputer(t testing.TB) *computer {
	t.Helper()
	b := on(box.New(t), "11") // 7.2 can die when its guest uses KVM
	sandbox := b.Start("--offline", "--image", computerImage, "--memory", "5G", "--cpus", "2")
	c := &computer{outer: b, name: sandbox.Name, t: t}
	c.root("useradd --create-home --uid 2000 user; install -d -o user -g user /home/user/project")

	programs, guest := filepath.Dir(box.Program()), filepath.Base(box.Program())+"-guest"
	c.copyIn(c.asRoot("tar -x -C /usr/local/bin"), programs, filepath.Base(box.Program()), guest)
	store := image.Store{Dir: b.Dirs().Images()}
	clean, err := store.Get(image.DefaultName)
	if err != nil {
		t.Fatal(err)
	}
	c.copyIn(c.asUser(`mkdir -p ~/.local/share/jetable/images; tar -x -C "$_"`), store.Dir, clean.ID, "names/"+image.DefaultName+".json")
	return c
}

// copyIn gives unpack a tar file of these names in dir.
func (c *computer) copyIn(unpack *exec.Cmd, dir string, names ...string) {
	c.t.Helper()
	pack := c.outer.HostCommand("tar", append([]string{"--create", "--sparse", "-C", dir}, names...)...)
	archive, err := pack.StdoutPipe()
	if err == nil {
		err = pack.Start()
	}
	if err != nil {
		c.t.Fatal(err)
	}
	unpack.Stdin = archive
	c.must(unpack)
	// 1 says that a file changed, as an image's link count does when another test keeps a sandbox.
	if err := pack.Wait(); err != nil && pack.ProcessState.ExitCode() != 1 {
		c.t.Fatal(err)
	}
}

// run runs a subtest on the same computer.
func (c *computer) run(name string, test func(*testing.T, *computer)) {
	c.t.(*testing.T).Run(name, func(t *testing.T) {
		same := *c
		same.outer, same.t = c.outer.For(t), t
		test(t, &same)
	})
}

// withKVM turns on the computer's own KVM.
func (c *computer) withKVM() *computer {
	c.t.Helper()
	c.root("modprobe kvm_amd; chmod 666 /dev/kvm")
	return c
}

// asRoot returns a script to run as root. It stops at the first command that fails.
func (c *computer) asRoot(script string) *exec.Cmd {
	return c.outer.Command("exec", "--root", c.name, "--", "bash", "-ec", script)
}

// asUser is asRoot for the user, in ~/project, with none of a sandbox's variables.
func (c *computer) asUser(script string) *exec.Cmd {
	return c.outer.Command("exec", "--root", c.name, "--",
		"setpriv", "--reuid=user", "--regid=user", "--init-groups", "--reset-env",
		"env", "--chdir=/home/user/project", "LANG=C.UTF-8", "bash", "-ec", script)
}

// try runs a script as the user.
func (c *computer) try(script string) box.Result {
	c.t.Helper()
	return c.outer.Finish(c.asUser(script))
}

// user is try for a script that must succeed. It returns the output without the last newline.
func (c *computer) user(script string) string {
	c.t.Helper()
	return c.must(c.asUser(script))
}

// root is user for root.
func (c *computer) root(script string) string {
	c.t.Helper()
	return c.must(c.asRoot(script))
}

func (c *computer) must(command *exec.Cmd) string {
	c.t.Helper()
	result := c.outer.Finish(command)
	if result.Status != 0 {
		c.t.Fatalf("%s\n%v", command.Args[len(command.Args)-1], result)
	}
	return strings.TrimSuffix(result.Stdout, "\n")
}
