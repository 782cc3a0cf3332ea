package restore

import (
	"bufio"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/memory"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

// roleVariable makes the test binary a process for a test to kill.
const roleVariable = "RESTORE_TEST_ROLE"

type fatal struct{ *log.Logger }

func (fatal) Helper() {}

func playVictim(role string) {
	root, project := os.Args[1], os.Args[2]
	if seed, err := strconv.ParseUint(role, 10, 64); err == nil {
		s := standin.Start(fatal{log.Default()}, root, receipt.Header{Project: project})
		fmt.Println("ready")
		for random := rand.New(rand.NewPCG(seed, 0)); ; {
			operate(s, random.IntN)
		}
	}
	r, err := receipt.Latest(root, project)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	_, _ = map[string]func(*receipt.Receipt, Options) (Result, error){"undo": Undo, "apply": Apply}[role](r, Options{})
	os.Exit(0)
}

// kill starts a victim and kills it when wait returns.
func kill(t *testing.T, role, root, project string, wait func()) {
	t.Helper()
	victim := exec.Command(os.Args[0], root, project)
	victim.Env, victim.Stderr = []string{roleVariable + "=" + role}, os.Stderr
	out, _ := victim.StdoutPipe()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal("the victim did not start:", err)
	}
	wait()
	_ = victim.Process.Kill()
	_ = victim.Wait()
}

func TestUndoAfterTheWriterIsKilled(t *testing.T) {
	memory.Use(t)
	for seed := range 100 {
		root := t.TempDir()
		project := filepath.Join(root, "project")
		fillProject(t, project)
		first := tree.Take(t, project)
		kill(t, fmt.Sprint(seed), root, project, func() { time.Sleep(time.Duration(seed) * 50 * time.Microsecond) })
		r, err := receipt.Latest(root, project)
		if err != nil {
			t.Fatal(err)
		}
		clean(t)(Undo(r, Options{}))
		tree.Take(t, project).Expect(t, first)
	}
}

// TestKilledRunsAreFinishedByTheNext kills apply, then undo, each time they have changed one more of some paths.
func TestKilledRunsAreFinishedByTheNext(t *testing.T) {
	memory.Use(t)
	before, after := map[string]string{}, map[string]string{}
	for i := range 60 {
		dir := fmt.Sprintf("%02d/", i)
		before[dir+"edited"], after[dir+"edited"] = strings.Repeat("old", 20000), strings.Repeat("new", 20000)
		before[dir+"to-folder"], after[dir+"to-folder/x"] = "file", "-> ../edited"
		before[dir+"to-file/x"], after[dir+"to-file"] = "inside", "#!file"
	}
	s := start(t, before)
	for i := range 60 {
		dir := fmt.Sprintf("%02d/", i)
		s.Hold(dir+"to-file/x", standin.Deleted)
		s.Hold(dir+"to-folder/", "")
	}
	for name, content := range after {
		s.Hold(name, content)
	}
	r, first, model := s.Stop(), tree.Take(t, s.Project), t.TempDir()
	tree.Write(t, model, after)
	if err := os.Chmod(model, 0o755); err != nil {
		t.Fatal(err)
	}

	killRepeatedly := func(role string) {
		for _, name := range []string{"50/to-folder", "10/to-file", "05/edited", "20/edited", "35/edited", "50/edited"} {
			was, _ := os.Lstat(s.Path(name))
			kill(t, role, filepath.Dir(r.Dir), s.Project, func() {
				for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); {
					if now, _ := os.Lstat(s.Path(name)); (now == nil) != (was == nil) || now != nil && !os.SameFile(was, now) {
						return
					}
				}
			})
			for i := range 60 {
				name := fmt.Sprintf("%02d/edited", i)
				if content, _ := os.ReadFile(s.Path(name)); string(content) != before[name] && string(content) != after[name] {
					t.Fatalf("a killed %s left %s half written", role, name)
				}
			}
		}
	}
	killRepeatedly("apply")
	clean(t)(Apply(r, Options{}))
	tree.Take(t, s.Project).Timeless().Expect(t, tree.Take(t, model).Timeless())
	if waiting, err := r.HeldChanges(); len(waiting) > 0 || err != nil {
		t.Fatalf("still held: %d, %v", len(waiting), err)
	}
	killRepeatedly("undo")
	clean(t)(Undo(r, Options{}))
	tree.Take(t, s.Project).Expect(t, first)
}
