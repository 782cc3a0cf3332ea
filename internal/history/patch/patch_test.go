package patch

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/test/fixture/standin"
	"github.com/jetable/jetable/test/fixture/tree"
)

func start(t *testing.T, files map[string]string) *standin.Sandbox {
	project := t.TempDir()
	tree.Write(t, project, files)
	return standin.Start(t, t.TempDir(), receipt.Header{Project: project})
}

func printAll(t *testing.T, s *standin.Sandbox, p Printer) (patch, stat string) {
	changes, err := s.Receipt().Changes()
	if err != nil {
		t.Fatal(err)
	}
	var patchText, statText strings.Builder
	var files []File
	p.Out = &patchText
	for _, c := range changes {
		files = append(files, Of(c))
		p.Print(files[len(files)-1])
	}
	p.Out = &statText
	p.Stat(files)
	return patchText.String(), statText.String()
}

func TestGitAppliesTheRawPatch(t *testing.T) {
	var long, edited strings.Builder
	for i := range 3000 {
		fmt.Fprintln(&long, "line", i)
		fmt.Fprintln(&edited, map[bool]string{true: "edited\nand added", false: "line"}[i%10 == 0], i)
	}
	before := map[string]string{
		"long": long.String(), "crlf": "\ufeffa\r\nb\r\n", "no newline": "a", "gone": "x\n", "moved": "y\n", "mode": "z\n", "link": "-> a", "emptied": "x\n",
	}
	s := start(t, before)
	defer s.Stop()
	for name, content := range map[string]string{
		"long": edited.String(), "crlf": "\ufeffa\r\nc\r\n", "no newline": "a\nb", "d/\x1b\"é\xff\n": "\x1b[2J\n", "empty": "", "emptied": "",
	} {
		s.Write(name, content)
	}
	s.Remove("gone")
	s.Rename("moved", "d/there")
	s.Chmod("mode", 0o755)
	s.Remove("link")
	s.Symlink("b", "link")

	patch, stat := printAll(t, s, Printer{Raw: true})
	copied := t.TempDir()
	tree.Write(t, copied, before)
	git := exec.Command("git", "apply")
	git.Dir, git.Env, git.Stdin = copied, []string{}, strings.NewReader(patch)
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	tree.Take(t, copied).Timeless().Expect(t, tree.Take(t, s.Project).Timeless())
	if !strings.Contains(stat, "| 900 +") {
		t.Errorf("300 edits to the long file are not 900 lines:\n%s", stat)
	}
}

func TestNothingActsOnTheTerminalOrHidesFromIt(t *testing.T) {
	s := start(t, map[string]string{"image": "\x89PNG\x00\x00\x00\x01"})
	defer s.Stop()
	s.Hold("\x1b]0;title\a", "evil\rinnocent \x1b[8m \u202e\n")
	s.Hold("script", "#!/bin/sh\n#\x00\npayload\n")
	s.Hold("image", "\x89PNG\x00\x00\x00\x02\x03")
	s.Hold("huge", strings.Repeat("a\n", MaxText))
	patch, stat := printAll(t, s, Printer{})
	if strings.ContainsAny(patch+stat, "\x1b\a\r\x00\u202e") {
		t.Errorf("%q", patch+stat)
	}
	for _, want := range []string{`+evil\rinnocent \x1b[8m \u202e`, "+payload", "# image: held; binary, 8 B -> 9 B", "Binary files a/image and b/image differ", "too large"} {
		if !strings.Contains(patch, want) {
			t.Errorf("no %q in\n%s", want, patch)
		}
	}
	if coloured, _ := printAll(t, s, Printer{Colour: true}); !strings.Contains(coloured, "\x1b[32m+payload\x1b[m") {
		t.Errorf("no colour in %q", coloured)
	}
}
