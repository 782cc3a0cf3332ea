package job

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A watching is a Watcher whose jobs take a minute, and what it has done.
type watching struct {
	dir    string
	mu     sync.Mutex
	taken  []string
	said   []string
	refuse bool
}

func watch(t *testing.T, parallel int) *watching {
	w := &watching{dir: t.TempDir()}
	go Watcher{
		Dir: w.dir, Parallel: parallel, Settle: 2 * time.Second, Retry: 15 * time.Second,
		Say: func(text string) { w.with(func() { w.said = append(w.said, text) }) },
		Run: func(ctx context.Context, file string) (err error) {
			w.with(func() {
				if text, _ := os.ReadFile(file); w.refuse {
					err = errors.New("refused")
				} else if err = os.Remove(file); err == nil {
					w.taken = append(w.taken, string(text))
				}
			})
			if err == nil {
				select {
				case <-time.After(time.Minute):
				case <-ctx.Done():
				}
			}
			return err
		},
	}.Watch(t.Context())
	return w
}

func (w *watching) with(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *watching) after(t *testing.T, wait time.Duration, want ...string) {
	t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	w.with(func() {
		if got := slices.Sorted(slices.Values(w.taken)); !slices.Equal(got, want) {
			t.Fatalf("taken: %q, want %q", got, want)
		}
	})
}

func TestWatchKeepsToItsFoldersAndItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, 2)
		for _, name := range []string{"consignes.md", "a/Instructions.MD", "b/consignes.md", "a/deep/consignes.md", ".hidden/consignes.md", "node_modules/consignes.md", "c/notes.md"} {
			write(t, filepath.Join(w.dir, name), name)
		}
		if err := os.Symlink("a/deep", filepath.Join(w.dir, "link")); err != nil {
			t.Fatal(err)
		}
		w.after(t, 10*time.Second, "a/Instructions.MD", "consignes.md")
		w.after(t, 5*time.Minute, "a/Instructions.MD", "b/consignes.md", "consignes.md")
	})
}

func TestWatchWaitsUntilAFileIsComplete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, 1)
		f, err := os.Create(filepath.Join(w.dir, "consignes.md"))
		if err != nil {
			t.Fatal(err)
		}
		for range 5 {
			_, _ = f.WriteString("x")
			w.after(t, 1500*time.Millisecond)
		}
		if runtime.GOOS == "linux" {
			w.after(t, time.Minute) // the writer has stalled
		}
		_ = f.Close()
		w.after(t, 5*time.Second, "xxxxx")
	})
}

func TestWatchReportsARefusalOnceAndTriesAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, 1)
		w.with(func() { w.refuse = true })
		write(t, filepath.Join(w.dir, "consignes.md"), "go")
		w.after(t, time.Minute)
		w.with(func() { w.refuse = false })
		w.after(t, 20*time.Second, "go")
		if !slices.Equal(w.said, []string{"refused"}) {
			t.Errorf("it said %q", w.said)
		}
	})
}

func TestServicesKeepOddWordsWhole(t *testing.T) {
	s := Service{Args: []string{"/opt/my tools/jetable", "watch", `--check=test "$A" = 5% && x<y`}, Dir: "/in/100%", Env: []string{"PATH=/a b"}}
	for _, want := range []string{
		`ExecStart="/opt/my tools/jetable" "watch" "--check=test \"$$A\" = 5%% && x<y"`, "WorkingDirectory=/in/100%%", `Environment="PATH=/a b"`,
	} {
		if !strings.Contains(s.Systemd(), want+"\n") {
			t.Errorf("%s is not in %s", want, s.Systemd())
		}
	}
	var plist struct {
		Args []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal([]byte(s.Launchd("/log")), &plist); err != nil || !slices.Equal(plist.Args, s.Args) {
		t.Errorf("got %q, %v", plist.Args, err)
	}
}
