//go:build linux

// Package receipt tests undo, review and receipts from the command line, with real machines.
package receipt

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestMain(m *testing.M) { box.Main(m) }

// expect checks a status, and that each text is in the output.
func expect(t *testing.T, r box.Result, status int, texts ...string) {
	t.Helper()
	if r.Status != status {
		t.Fatalf("want status %d, got %v", status, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			t.Errorf("want %q, got %v", text, r)
		}
	}
}

// repository makes a Box whose project has a commit, and files of every kind outside it.
func repository(t *testing.T) *box.Box {
	b := box.New(t)
	files := map[string]string{
		"README": "hello\n", "run.sh": "#!/bin/sh\n", "link": "-> README", "dangling": "-> nowhere", "empty/": "",
		"big": tree.Noise(1, 1_000_000), "odd \xff\n": "name", ".env": "KEY=dummy", ".envrc": "true",
	}
	for i := range 20 {
		files[fmt.Sprintf("src/%d/%d.txt", i%4, i)] = fmt.Sprintln("file", i)
	}
	tree.Write(t, b.Project, files)
	b.Host(`git init -q; git add README run.sh src; git -c user.name=a -c user.email=a@example.test commit -qm first
		ln README src/twin; chmod 750 src/1; chmod 400 big`)
	return b
}

// stored is what scripts may rely on in `jetable receipt --json`.
type stored struct {
	Version  int
	ID       string
	ExitCode *int `json:"exit_code"`
	Read     []string
	Changed  []change
	Network  []struct {
		Host    string
		Port    int
		Allowed bool
	}
	Usage *struct{ Calls int }
}

type change struct {
	Path, Kind string
	Held       bool
}

func receiptOf(t *testing.T, b *box.Box, id ...string) (s stored) {
	t.Helper()
	if err := json.Unmarshal([]byte(b.Must(append([]string{"receipt", "--json"}, id...)...)), &s); err != nil {
		t.Fatal(err)
	}
	return s
}
