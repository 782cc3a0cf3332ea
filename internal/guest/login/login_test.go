//go:build linux

package login

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"
)

func TestEveryWayOfSavingReachesTheSharedFile(t *testing.T) {
	path, target := filepath.Join(t.TempDir(), "auth.json"), filepath.Join(t.TempDir(), "auth.json")
	var w Watcher
	defer w.Close()
	if err := errors.Join(os.Symlink(target, path), w.Keep(path, target)); err != nil {
		t.Fatal(err)
	}
	write := func(path, text string) error { return os.WriteFile(path, []byte(text), 0o600) }
	type step struct {
		want string
		save func() error
	}
	steps := []step{
		{"in place", func() error { return write(path, "in place") }},
		{"by rename", func() error { return errors.Join(write(path+".new", "by rename"), os.Rename(path+".new", path)) }},
		{"again", func() error { return errors.Join(write(path+".new", "again"), os.Rename(path+".new", path)) }},
		{"", func() error { return os.Remove(path) }},
		{"after signing out", func() error { return write(path, "after signing out") }},
	}
	for i := range 300 { // The pause sweeps across the moment at which the link comes back.
		steps = append(steps, step{strconv.Itoa(i), func() error {
			err := os.Remove(path)
			for start := time.Now(); time.Since(start) < time.Duration(i)*time.Microsecond; {
				runtime.Gosched()
			}
			return errors.Join(err, write(path, strconv.Itoa(i)))
		}})
	}
	for _, step := range steps {
		if err := step.save(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(time.Millisecond) {
			shared, _ := os.ReadFile(target)
			if link, _ := os.Readlink(path); link == target && string(shared) == step.want {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("the shared file holds %q, want %q behind a link", shared, step.want)
			}
		}
	}
}
