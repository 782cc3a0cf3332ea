package receipt_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestChangesAndSummary(t *testing.T) {
	project := t.TempDir()
	tree.Write(t, project, map[string]string{
		"edit": "1", "same": "1", "sly": "1", "mode": "1", "old/x": "1", "gone/x": "1", ".git/HEAD": "1", ".envrc": "1", ".npmrc": "1",
	})
	s := standin.Start(t, t.TempDir(), receipt.Header{Project: project})
	if r, _ := s.Receipt().Report(); len(r.Summary()) > 0 {
		t.Errorf("with nothing done: %q", r.Summary())
	}
	for name, content := range map[string]string{"edit": "22", "same": "1", "sly": "2", "new/x": "", "temp": "", ".git/HEAD": "2", ".git/stowaway": ""} {
		s.Write(name, content)
	}
	_ = s.Journal.SetAttr("sly", func() error { return s.Journal.Folder().SetModTime("sly", tree.Past) })
	s.Chmod("mode", 0o755)
	s.Rename("old", "moved")
	s.Remove("gone")
	s.Remove("temp")
	s.Mkdir("empty")
	s.Hold(".envrc", "2")
	s.Hold(".npmrc", "1")
	for _, e := range []event.Event{
		{Read: &event.Read{Path: "edit"}}, {Hidden: &event.Hidden{Path: "\x1b[2J/.env"}},
		{Network: &event.Network{Host: "no.test", Port: 443, Remedy: "no.test"}},
		{Network: &event.Network{Host: "later.test", Port: 443, Remedy: "later.test"}},
		{Network: &event.Network{Host: "later.test", Port: 443, Allowed: true}},
		{Usage: &event.Usage{Model: "m", Input: 1200, USD: 0.5, Priced: true}},
		{Time: s.Receipt().Started.Add(time.Minute), Exit: &event.Exit{}},
	} {
		s.Record(e)
	}
	r, err := s.Stop().Report()
	if err != nil {
		t.Fatal(err)
	}

	var got []string
	for _, c := range r.Changed {
		got = append(got, strings.TrimSuffix(fmt.Sprint(c.Kind, " ", c.From, ">", c.Path, " ", c.Held), " false"))
	}
	want := []string{
		"modified >.envrc true", "modified >.git/HEAD", "created >.git/stowaway", "modified >edit", "created >empty", "deleted >gone/x",
		"modified >mode", "renamed old/x>moved/x", "created >new/x", "modified >sly",
	}
	if !slices.Equal(got, want) {
		t.Errorf("changes:\n%q, want\n%q", got, want)
	}
	summary := strings.ReplaceAll(strings.Join(r.Summary(), "\n"), r.ID, "ID")
	if summary != `read 1 file, changed 8 files (3 created, 3 modified, 1 renamed, 1 deleted) and 1 in .git, reached 1 host, used 1,200 tokens ($0.50) in 1m0s
hid \x1b[2J/.env from the sandbox; --show '\x1b[2J/.env' shares it
refused no.test:443; to allow: --allow no.test
`+"held .envrc; read with `jetable diff ID`, take with `jetable apply ID`\n"+
		"until then your `git status` differs from a sandbox's, which sees the held files while your folder has the old ones\n"+
		"`jetable receipt ID` lists it all, `jetable undo ID` takes the changes back" {
		t.Errorf("summary:\n%s", summary)
	}
}

func TestAReviewPassesOverOnlyGitsOwnRecords(t *testing.T) {
	project := t.TempDir()
	tree.Write(t, project, map[string]string{".git/hooks/": ""})
	s := standin.Start(t, t.TempDir(), receipt.Header{Project: project, Review: true})
	for name, content := range map[string]string{
		".git/hooks": "-> ../elsewhere", ".git/config": "", ".git/modules/m/hooks/h": "", "code.git/index": "", ".git/index": "", ".git/objects/a": "",
	} {
		s.Hold(name, content)
	}
	changes, err := s.Stop().Changes()
	if err != nil || len(changes) != 6 {
		t.Fatal(changes, err)
	}
	for _, c := range changes {
		if c.InGit() != (c.Path == ".git/index" || c.Path == ".git/objects/a") {
			t.Errorf("%s: passed over is %v", c.Path, c.InGit())
		}
	}
}

func TestCollect(t *testing.T) {
	root, names := t.TempDir(), map[string]string{}
	for name, days := range map[string]int{"old": 40, "holding": 40, "running": 40, "kept": 40, "big": 5, "small": 4, "big today": 0} {
		project := t.TempDir()
		tree.Write(t, project, map[string]string{"f": strings.Repeat("x", 1<<20)})
		s := standin.Start(t, root, receipt.Header{Project: project, Sandbox: name})
		names[s.ID()] = name
		if name == "holding" {
			s.Hold(".envrc", "x")
		} else if strings.HasPrefix(name, "big") {
			s.Remove("f")
		}
		if name == "running" {
			defer s.Stop()
		} else {
			s.Stop()
		}
		for _, file := range []string{"receipt.json", "events"} {
			_ = os.Chtimes(filepath.Join(s.Dir(), file), time.Time{}, time.Now().AddDate(0, 0, -days))
		}
	}
	policy := receipt.DefaultRetention
	policy.InUse = func(r *receipt.Receipt) bool { return r.Sandbox == "kept" }
	expect := func(holding int, left ...string) {
		t.Helper()
		done, err := receipt.Collect(root, policy)
		var got []string
		for id, name := range names {
			if _, err := os.Stat(filepath.Join(root, id)); err == nil {
				got = append(got, name)
			}
		}
		if slices.Sort(got); err != nil || !slices.Equal(got, left) || len(done.Holding) != holding {
			t.Fatalf("left %q, want %q; %d holding; %v", got, left, len(done.Holding), err)
		}
	}
	policy.DryRun = true
	expect(1, "big", "big today", "holding", "kept", "old", "running", "small")
	policy.DryRun = false
	expect(1, "big", "big today", "holding", "kept", "running", "small")
	policy.MaxBytes = 2 << 20
	expect(1, "big today", "holding", "kept", "running", "small")
	policy.MaxBytes = 1
	expect(1, "big today", "holding", "kept", "running")
	policy.MaxAge, policy.Force = 0, true
	expect(0, "kept", "running")
}
