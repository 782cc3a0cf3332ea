package render

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/history/restore"
	"github.com/jetable/jetable/internal/host/event"
	"github.com/jetable/jetable/test/fixture/standin"
)

// afternoon returns the receipt of 30 turns of several kinds, of which the second is undone.
func afternoon(t *testing.T) *receipt.Receipt {
	project := t.TempDir()
	s := standin.Start(t, filepath.Join(t.TempDir(), "receipts"), receipt.Header{Project: project, Sandbox: "afternoon", Agent: "claude"})
	var second journal.Span
	for n := 1; n <= 30; n++ {
		at := func(e event.Event) {
			e.Time = s.Receipt().Started.Add(time.Duration(n*n+100*n) * time.Second)
			s.Record(e)
		}
		begin := event.Turn{Number: n, Mark: int64(s.Mark()), Prompt: fmt.Sprintf("Add discount rule %d to the cart, with a test", n)}
		commands, files := []string{"go test ./cart", "git diff --stat"}, 1+n%4
		switch n {
		case 5:
			begin.Prompt = "The checkout fails for a cart with one item. Here is the log:\n\n" + strings.Repeat("\tpanic: index out of range [1] with length 1\n", 12)
		case 8:
			begin.Prompt, files, commands = "Why does Total round down?", 0, nil
		case 11:
			begin.Prompt, begin.Command, commands = "", "make generate", nil
			files = maxTurnFiles + 10
		case 14:
			begin.Prompt, commands = hostile, []string{hostile, "cat <<EOF >notes\n" + strings.Repeat("wide", 80) + "\nEOF"}
			s.Hold(".git/hooks/pre-commit", "go vet\n")
		}
		at(event.Event{Turn: &begin})
		for _, command := range commands {
			at(event.Event{Shell: &event.Shell{Turn: n, Command: command}})
		}
		for i := range files {
			s.Write(fmt.Sprintf("cart/rule%d_%d.go", n, i), fmt.Sprintf("package cart\n\nconst discount%d = %d\n", i, n))
		}
		if begin.Command == "" {
			at(event.Event{Network: &event.Network{Host: "model.test", Port: 443, Allowed: true}})
			at(event.Event{Usage: &event.Usage{Model: "large", Input: 900, CacheRead: int64(9000 * n), Output: 400, USD: 0.01 * float64(n), Priced: true}})
		}
		if n == 17 {
			at(event.Event{Network: &event.Network{Host: "paste.test", Port: 443, Reason: "no rule allows it", Remedy: "paste.test"}})
		}
		if end := s.Mark(); n == 2 {
			second = journal.Span{From: journal.Mark(begin.Mark), To: end}
		}
	}
	s.Record(event.Event{Exit: &event.Exit{}})
	r := s.Stop()
	if _, err := restore.Undo(r, restore.Options{During: []journal.Span{second}}); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTheStoryAsText(t *testing.T) {
	report, err := afternoon(t).FullReport()
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	Turns(&out, report.Turns)
	Text(&out, report, false)
	words := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"3 files, undone $0.02 Add discount rule 2", "- $0.08 Why does Total", "60 files - $ make generate",
		"28,300 tokens ($0.03) prompt Add discount rule 3 to the cart, with a test ran go test ./cart ran git diff --stat created cart/rule3_0.go",
		"created cart/rule17_1.go reached model.test:443 refused paste.test:443 Turn 18", "40 more files", "5 more lines",
	} {
		if !strings.Contains(words, want) {
			t.Errorf("no %q in\n%s", want, out.String())
		}
	}
	if strings.ContainsAny(out.String(), "\x1b\u009b\u202e") {
		t.Error("a control character was written")
	}
}
