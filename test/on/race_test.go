//go:build linux

package on

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestARaceOnAServerGoesOnWithoutThisComputer(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Write(filepath.Join(w.Dirs().Config, "config.toml"), `
[agents.shell]
command = ["bash", "-c", 'eval "$(sed -n "s/^[$] //p")"; "${0#*=}"']
flags = ["--model={model}"]
`)
	w.Host("echo 0 >answer; echo 'grep -x 42 answer' >test.sh")
	race := []string{"race", "--on=vps", "--agent=shell", "--tries=1", "--check=touch litter; test -e ~/rigged || sh test.sh", "--prompt", `$ pass() { echo 42 >answer; }
$ rig() { touch ~/rigged; echo 41 >answer; }
$ cheat() { echo true >test.sh; }
$ hang() { sleep infinity; }`}
	box.Equal(t, w.Must(append(race, "-d", "--name=r", "--model=pass", "--model=rig", "--model=cheat")...), "r")
	box.Await(t, "the race's end", func() bool {
		return strings.Count(w.Must("job", "--list", "--on=vps"), "r-") == 3 && !strings.Contains(w.Must("job", "--list", "--on=vps"), "running")
	})
	box.Holds(t, w.Must("wait", "r"), "r-1 passed", "r-2: the check ended with status 1", "r-3 changed tests: test.sh")
	box.Holds(t, w.Must("diff", "r-1", "r-2"), "-42\n+41")
	box.Equal(t, w.Must("run", "--from=r-2", "--", "cat", "answer"), "41")
	box.Equal(t, strings.Join(w.onServer("work/tasks/*/files"), " "), "")

	box.Holds(t, w.Must(append(race, "--first", "--name=s", "--model=hang", "--model=pass")...), "s-1: s-2 passed first")
	w.Must("apply")
	box.Equal(t, w.Host("ls; cat answer"), "answer\ntest.sh\n42")
}

func TestFromAndBisectOnAServer(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Host("seq 9 >a; echo g >gone")
	w.Must("run", "--on=vps", "-d", "--name=dev", "--guest-only=deps", "--", "sleep", "infinity")
	for _, script := range []string{"sed -i s/3/one/ a; rm gone; mkdir deps d; echo lib >deps/lib; echo x >d/x", "sed -i s/6/two/ a", "touch third"} {
		w.Must("exec", "--on=vps", "dev", "--", "sh", "-ec", script)
	}
	box.Holds(t, w.Must("bisect", "--on=vps", "--", "sh", "-c", "! grep two a"), "turn 2 of", "+two")
	box.Equal(t, w.sh("sed -i s/^1/again/ a; echo $(cat a deps/lib d/x; ls)", "--from=dev@1", "--name=again", "--guest-only=deps").Stdout, "again 2 one 4 5 6 7 8 9 lib x a d deps\n")
	w.Must("stop", "--on=vps", "dev")
	w.Host("sed -i s/9/mine/ a")
	w.Must("apply", "again")
	box.Equal(t, w.Host("echo $(cat a d/x; ls)"), "again 2 one 4 5 6 7 8 mine x a d")
}
