//go:build linux && slow

package remote

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/test/fixture/box"
)

// shellAgent runs the lines of its prompt that are marked "$ ".
const shellAgent = `agent = "shell"
[agents.shell]
command = ["sh", "-c", 'eval "$(sed -n "s/^[$] //p")"']
keys = [{ variable = "MODEL_KEY", host = "model.test" }]
`

// leftOver prints the processes of logins to the account that do not end.
const leftOver = `for i in {1..90}; do
	left=$(cat /sys/fs/cgroup/user.slice/user-$(id -u worker).slice/session-*/cgroup.procs 2>/dev/null || :)
	[ "$left" ] || exit 0
	sleep 1
done
for id in $left; do tr '\0' ' ' </proc/$id/cmdline; echo; done`

// job runs one behind gVisor, on a project of 7,000 files, and cuts its upload, its connection and its apply.
func (r rig) job() {
	key, hidden, sent := "sk-"+rand.Text(), rand.Text(), rand.Text()
	r.Env = append(slices.Clone(r.Env), "MODEL_KEY="+key)
	r.Write(r.Dirs().Config+"/config.toml", shellAgent)
	r.Write(".env", hidden)
	r.Write("input", sent)
	for i := range 7000 {
		r.Write(fmt.Sprintf("src/%d/%d.go", i/50, i), strings.Repeat(rand.Text(), 40))
	}
	noise := make([]byte, 2e6)
	_, _ = rand.Read(noise)
	r.Write("weights", string(noise))
	r.Write("instructions.md", `$ : >begun; until test -e go; do sleep 1; done; cat input >result; cat weights >copy; echo "$MODEL_KEY" >seen; cat /proc/version >report.md`+"\n")

	r.want(r.through(`exec 3<&0; exec "$ssh" "$@" < <(stdbuf -o0 head -c 1500000 <&3)`).Run("job", "--on", "vps"), 125, "was lost", "nothing was started")

	var said bytes.Buffer
	job := r.Command("job", "--on", "vps", "--name", "night")
	job.Stderr = &said
	if err := job.Start(); err != nil {
		r.t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() { _ = job.Wait(); close(ended) }()
	r.t.Cleanup(func() { _ = job.Process.Kill(); <-ended })
	var begun string
	box.Await(r.t, "the job to begin", func() bool {
		select {
		case <-ended:
			r.t.Fatal(said.String())
		default:
		}
		begun = r.root("for i in {1..10}; do compgen -G \"/home/worker/work/tasks/*/files$1/begun\" && break; sleep 2; done", r.Project)
		return begun != ""
	})
	r.Host(fmt.Sprintf("kill -KILL $(cat /proc/%d/task/*/children)", job.Process.Pid)) // its ssh
	<-ended
	r.want(box.Result{Stderr: said.String(), Status: job.ProcessState.ExitCode()}, 125, "night goes on")
	r.root(`while ss -Htn state established 'sport = 22' | grep -q .; do sleep 1; done; install -o worker /dev/null "$1/go"`, filepath.Dir(begun))
	r.root(`until test -s "$1/report.md"; do sleep 1; done`, filepath.Dir(begun))

	cut := r.through(`exec 3<&0; exec stdbuf -o0 head -c 1000000 < <("$ssh" "$@" <&3)`)
	r.want(cut.Run("apply", "--on", "vps"), 125, "was lost", "none of your files was changed")
	r.want(r.Run("attach", "--on", "vps", "night"), 0)
	r.want(r.Run("receipt", "--on", "vps"), 0, "exit status 0", "input", "result")
	r.same(r.Host("ls result copy 2>/dev/null || :"), "")
	r.Must("apply", "--on", "vps")
	r.same(r.Read("result"), sent)
	r.Host("cmp weights copy")
	if seen, kernel := r.Read("seen"), r.Read("report.md"); len(seen) < 10 || strings.Contains(seen, key) || strings.Contains(kernel, "Debian") {
		r.t.Errorf("the job had the key %q, and the kernel %q", seen, kernel)
	}

	r.fitsInMemory()
	r.same(r.root(leftOver), "")

	r.root("sync")
	private := strings.Split(r.Read(r.Home+"/.ssh/id"), "\n")[4] // the line that holds the secret half
	if found := r.onDisk(sent, key, hidden, private, password); !slices.Equal(found, []string{sent}) {
		r.t.Errorf("of the project's file %q, the keys and the hidden file, the server's disk has %q", sent, found)
	}
}

// fitsInMemory checks the most that the account's processes have taken since the boot, with the files that they had cached.
func (r rig) fitsInMemory() {
	peak, err := strconv.Atoi(r.root(`cat /sys/fs/cgroup/user.slice/user-$(id -u worker).slice/memory.peak`))
	if r.t.Logf("the account took %d MiB at most", peak>>20); err != nil || peak > 1<<30 {
		r.t.Error("that should leave half of the server's memory to an agent", err)
	}
	r.same(r.root("grep oom_kill /proc/vmstat"), "oom_kill 0")
}

// onDisk returns those texts that are in the blocks that the server has written, deleted files' included.
func (r rig) onDisk(texts ...string) []string {
	var written []byte
	err := filepath.WalkDir(filepath.Join(r.provider.Dirs().Sandboxes(), "server"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		magic := make([]byte, 3)
		if _, _ = f.Read(magic); string(magic) == "QFI" { // an overlay
			data, err := os.ReadFile(path)
			written = append(written, data...)
			return err
		}
		return nil
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return slices.DeleteFunc(texts, func(text string) bool { return !bytes.Contains(written, []byte(text)) })
}
