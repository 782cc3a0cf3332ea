package render

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

// hostile tries markup, a terminal's escapes and a change of direction.
const hostile = "<img src=x onerror=\"document.title='owned'\">\x1b[2J\u009b\u202e<script>"

// night returns the receipt of a long run that has one of everything.
func night(t *testing.T) *receipt.Receipt {
	project := filepath.Join(t.TempDir(), "shop")
	const cart = "package cart\n\n// Total adds up the items.\nfunc Total(items []Item) (sum int) {\n\tfor _, item := range items {\n\t\tsum += item.Price\n\t}\n\treturn sum\n}\n"
	tree.Write(t, project, map[string]string{"cart/cart.go": cart, "old.txt": "unused\n", "NOTES": "notes\n", "logo.png": "\x89PNG\x00"})
	s := standin.Start(t, t.TempDir(), receipt.Header{Project: project, Sandbox: "night", Agent: "claude", Image: "default", Isolation: "vm"})
	s.Write("cart/cart.go", strings.Replace(cart, "item.Price", "item.Price * item.Count", 1))
	s.Write("logo.png", "\x89PNG\x00\x01")
	s.Write(hostile, "</td></table>"+hostile+strings.Repeat("wide", 60)+"\n")
	s.Write("generated.txt", strings.Repeat("line\n", maxLinesPerFile+5))
	s.Write(".git/HEAD", "ref: refs/heads/main\n")
	s.Remove("old.txt")
	s.Rename("NOTES", "NOTES.md")
	s.Hold(".git/hooks/pre-commit", "#!/bin/sh\ngo vet ./...\n")

	at := func(minute int, e event.Event) {
		e.Time = s.Receipt().Started.Add(time.Duration(minute)*time.Minute + time.Millisecond)
		s.Record(e)
	}
	at(0, event.Event{Command: &event.Command{Args: []string{"claude", "-p", hostile}}})
	at(0, event.Event{Hidden: &event.Hidden{Path: ".env"}})
	at(0, event.Event{Read: &event.Read{Path: hostile}})
	for i := range 120 {
		minute := i * i / 40
		at(minute/3, event.Event{Read: &event.Read{Path: fmt.Sprintf("cart/file%03d.go", i)}})
		at(minute, event.Event{Network: &event.Network{Host: "model.test", Port: 443, Allowed: true}})
		at(minute, event.Event{Traffic: &event.Traffic{Host: "model.test", Port: 443, Sent: 90_000, Received: 2000}})
		at(minute, event.Event{Secret: &event.Secret{Name: "API_KEY", Host: "model.test"}})
		at(minute, event.Event{Usage: &event.Usage{Model: "large", Input: 900, CacheRead: 20_000, Output: 400, USD: 0.02, Priced: true}})
	}
	at(200, event.Event{Network: &event.Network{Host: "paste.test", Port: 443, Reason: "no rule allows it", Remedy: "paste.test"}})
	at(210, event.Event{Network: &event.Network{Host: hostile, Port: 22, Reason: hostile}})
	at(220, event.Event{Network: &event.Network{Host: "down.test", Port: 443, Allowed: true}})
	at(220, event.Event{Network: &event.Network{Host: "down.test", Port: 443, Allowed: true, Unreached: true, Reason: "no answer"}})
	at(360, event.Event{Exit: &event.Exit{Code: 124, Reason: "the time limit of 6h was reached"}})
	return s.Stop()
}

func TestAFailedConnectionIsShownApart(t *testing.T) {
	r := night(t)
	report, err := r.Report()
	var text, page strings.Builder
	if err != nil || HTML(&page, r) != nil {
		t.Fatal(err)
	}
	Text(&text, report, false)
	data, _ := json.Marshal(report)
	words := strings.Join(strings.Fields(text.String()+page.String()+string(data)), " ")
	for _, want := range []string{"failed down.test:443 1 attempt no answer", "<b>1</b> host reached", `<table id="unreached">`, `"unreached":[{"host":"down.test"`} {
		if !strings.Contains(words, want) {
			t.Errorf("no %q", want)
		}
	}
	if strings.Contains(words, "reached down.test") {
		t.Error(text.String())
	}
}

func TestTextAndJSON(t *testing.T) {
	r := night(t)
	report, err := r.Report()
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	Text(&out, report, false)
	words := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"duration 6h0m0s", "exit status 124", "renamed NOTES -> NOTES.md", "created .git/hooks/pre-commit", "git 1 file in .git",
		"reached model.test:443 120 connections sent 10.8 MB, received 240.0 kB", "--allow paste.test", "API_KEY model.test 120 requests", "($2.40)",
	} {
		if !strings.Contains(words, want) {
			t.Errorf("no %q in\n%s", want, out.String())
		}
	}

	data, _ := json.Marshal(report)
	var back receipt.Report
	if err := json.Unmarshal([]byte(SafeJSON(data)), &back); err != nil || back.Read[0] != hostile {
		t.Errorf("through JSON: %q, %v", back.Read, err)
	}
	List(&out, []*receipt.Report{report})
	_ = r.Entries(func(e receipt.Entry) { out.WriteString(Entry(e)) })
	if all := out.String() + SafeJSON(data) + strings.Join(report.Summary(), ""); strings.ContainsAny(all, "\x1b\u009b\u202e") {
		t.Errorf("a control character in %q", all)
	}
}
