//go:build linux

package remote

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/fixture/box"
)

// shellAgent runs the lines of its prompt that are marked "$ ".
const shellAgent = `agent = "shell"
[agents.shell]
command = ["sh", "-c", 'eval "$(sed -n "s/^[$] //p")"']
keys = [{ variable = "MODEL_KEY", host = "model.test" }]
`

// job runs one behind gVisor, and kills its connection on the way.
func (r rig) job() {
	key, hidden, sent := "sk-"+rand.Text(), rand.Text(), rand.Text()
	r.Env = append(slices.Clone(r.Env), "MODEL_KEY="+key)
	r.Write(r.Dirs().Config+"/config.toml", shellAgent)
	r.Write(".env", hidden)
	r.Write("input", sent)
	r.Write("instructions.md", `$ : >begun; until test -e go; do sleep 1; done; cat input >result; echo "$MODEL_KEY" >seen; cat /proc/version >report.md`+"\n")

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
		begun = r.root("for i in {1..10}; do find /home/worker/work -name begun | grep . && break; sleep 2; done")
		return begun != ""
	})
	r.Host(fmt.Sprintf("kill -KILL $(cat /proc/%d/task/*/children)", job.Process.Pid)) // its ssh
	<-ended
	r.want(box.Result{Stderr: said.String(), Status: job.ProcessState.ExitCode()}, 125, "night goes on")
	r.root(`while ss -Htn state established 'sport = 22' | grep -q .; do sleep 1; done; install -o worker /dev/null "$1/go"`, filepath.Dir(begun))

	r.want(r.Run("attach", "--on", "vps", "night"), 0)
	r.want(r.Run("receipt", "--on", "vps"), 0, "exit status 0", "input", "result")
	r.same(r.Host("ls result 2>/dev/null || :"), "")
	r.Must("apply", "--on", "vps")
	r.same(r.Read("result"), sent)
	if seen, kernel := r.Read("seen"), r.Read("report.md"); len(seen) < 10 || strings.Contains(seen, key) || strings.Contains(kernel, "Debian") {
		r.t.Errorf("the job had the key %q, and the kernel %q", seen, kernel)
	}

	r.root("sync")
	private := strings.Split(r.Read(r.Home+"/.ssh/id"), "\n")[4] // the line that holds the secret half
	if found := r.onDisk(sent, key, hidden, private, password); !slices.Equal(found, []string{sent}) {
		r.t.Errorf("of the project's file %q, the keys and the hidden file, the server's disk has %q", sent, found)
	}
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
