package job

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/settings"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
		t.Fatal("cannot write", path)
	}
	return path
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// load reads instructions as `jetable job` does, and sums up what they ask.
func load(t *testing.T, text string) (string, error) {
	project := t.TempDir()
	in, err := Read(write(t, filepath.Join(project, "consignes.md"), text))
	if err != nil {
		return "", err
	}
	s, err := settings.Load(dirs.Dirs{Config: t.TempDir(), State: t.TempDir()}, project, nil, in.Settings)
	return fmt.Sprintf("%s|%s|%s|%g|%s|%s", in.Text, s.Check, s.Timeout, s.Budget, s.Deny, s.Env), err
}

func TestFrontMatter(t *testing.T) {
	const clean = "---\ntimeout: 2h\nbudget: 2.50\ncheck: grep -q 'été: oui' fichier\n---\n\nCréez le fichier.\n"
	const meaning = "Créez le fichier.|grep -q 'été: oui' fichier|2h0m0s|2.5|[]|[]"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	for text, want := range map[string]string{
		clean: meaning, utf16: meaning, "\ufeff\n" + clean: meaning,
		"---  \nTime Limit\u00a0: 2 hours\nBudget:$2.50\ncheck: \"grep -q 'été: oui' fichier\"\n--- \nCréez le fichier.": meaning,
		"+++\ntimeout = '2h'\nbudget = 2.5\ncheck = \"grep -q 'été: oui' fichier\"\n+++\nCréez le fichier.":              meaning,

		"---\ncheck: [ -f x ] # y\n---\nGo.":                 "Go.|[ -f x ] # y|0s|0|[]|[]",
		"---\ncheck: ! grep x y\n---\nGo.":                   "Go.|! grep x y|0s|0|[]|[]",
		"---\ncheck: |\n  a: 1\n  ---\n  b\n---\nGo.":        "Go.|a: 1\n---\nb|0s|0|[]|[]",
		"---\ndeny: @npm\nenv:\n  A: 010\n  B: no\n---\nGo.": "Go.||0s|0|[@npm]|[A=010 B=no]",
		"---\n# none\n---\nGo.\n---\nkey: value":             "Go.\n---\nkey: value||0s|0|[]|[]",
		"---\nA rule above, and one below.\n---\nGo.":        "---\nA rule above, and one below.\n---\nGo.||0s|0|[]|[]",
		"----\n  # a remark\nbudget: 5\n—--\nGo.":            "Go.||0s|5|[]|[]",
		"# Title\n\nCheck: the logs.\n\n---\nMore.":          "# Title\n\nCheck: the logs.\n\n---\nMore.||0s|0|[]|[]",
		"Review this.\n```yaml\nname: ci\n```":               "Review this.\n```yaml\nname: ci\n```||0s|0|[]|[]",
		"---\ndeny:\n  - a.test\n  - \"*.b.test\"\n---\nGo.": "Go.||0s|0|[a.test *.b.test]|[]",
	} {
		if got, err := load(t, text); got != want || err != nil {
			t.Errorf("%q:\n got %q, %v\nwant %q", text, got, err, want)
		}
	}
}

func TestBadInstructionsSayWhy(t *testing.T) {
	for text, want := range map[string]string{
		"---\nbudget 5\n---\nGo.": "key: value", "+++\n[job]\nbudget = 5\n+++\nGo.": "no table [job]", "---\n[job]\nbudget = 5\n---\nGo.": "key: value",
		"# Title\n---\nbudget: 5\n---\nGo.": ":3: this looks like a setting", "A title\n\n+++\nbudget = 5\n+++\nGo.": ":4: this looks like a setting",
		"budget: 5\n---\nGo.": ":1: this looks", "Budget: $5\n\nGo.": ":1: this looks", "```yaml\nbudget: 5\n```\nGo.": ":2: this looks",
		"":                                      "has no instructions",
		"\ufeff \r\n":                           "has no instructions",
		"Go.\nCr\xe9ez.":                        "consignes.md: line 2 is not UTF-8",
		"---\nbudget: 1\n---\n":                 "has no instructions",
		"\n---\nbudget: 1\nGo.":                 "consignes.md:2: the front matter has no end",
		"---\n\nchek: true\n---\nGo.":           `consignes.md:3: unknown key "chek"; did you mean "check"?`,
		"+++\n\nchek = 'x'\n+++\nGo.":           `consignes.md:3: unknown key "chek"`,
		"---\nbudget = 1\n---\nGo.":             "for TOML put +++",
		"---\nbudget: 1\nBudget: 9\n---\nGo.":   ":3: Budget is set twice",
		"---\ncheck:\n---\nGo.":                 "it is empty",
		"---\ndeny: [a\n---\nGo.":               "front matter: line",
		"---\ndeny: &a [x]\nhide: *a\n---\nGo.": "hide takes a value",
		"---\nnotify: touch x\n---\nGo.":        "only for your own config.toml",
		"---\nports: 8080\nstay: yes\n---\nGo.": "publish = \"8080\"\n  stay = \"yes\"\nThis content is not trusted",
		strings.Repeat("x", maxSize+1):          "larger than the limit",
	} {
		_, err := load(t, text)
		fails(t, err, want)
	}
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	_, err := Find(dir)
	fails(t, err, "there is no consignes.md or instructions.md")

	path := write(t, filepath.Join(dir, "CONSIGNES.MD"), "Go.")
	found, _ := Find(dir)
	if in, err := Read(found); err != nil || found != path || in.reportName() != "rapport.md" {
		t.Errorf("got %s, %v", found, err)
	}

	link := filepath.Join(dir, "Instructions.md")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	_, err = Find(dir)
	fails(t, err, "both CONSIGNES.MD and Instructions.md")
	_, err = Read(link)
	fails(t, err, "is a link")
}

func TestNamesShowTimeAndOutcome(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 4, 5, 0, time.Local)
	for name, want := range map[string]string{
		"consignes.md":   "consignes.2030-01-02_03-04-05.done.md",
		"a.running.b.md": "a.running.b.2030-01-02_03-04-05.done.md",
		"TASK":           "TASK.2030-01-02_03-04-05.done",
	} {
		got := withMark(markedName(name, at, Running), Done)
		if back, mark, _ := splitName(got); got != want || back != name || mark != Done {
			t.Errorf("%s became %s, then %s", name, got, back)
		}
		_, err := Read(write(t, filepath.Join(t.TempDir(), got), "Go."))
		fails(t, err, "no job runs twice")
	}

	dir := t.TempDir()
	write(t, filepath.Join(dir, markedName("consignes.md", at, Done)), "earlier")
	if got, _ := freeName(filepath.Join(dir, "consignes.md"), at, Running); filepath.Base(got) != "consignes.2030-01-02_03-04-06.running.md" {
		t.Errorf("a second job in one second is %s", got)
	}
}

func TestOneOfManyTakersClaims(t *testing.T) {
	in, err := Read(write(t, filepath.Join(t.TempDir(), "instructions.md"), "Go."))
	if err != nil {
		t.Fatal(err)
	}
	var takers sync.WaitGroup
	var taken atomic.Int32
	for i := range 20 {
		takers.Go(func() {
			if in.claim(fmt.Sprint(in.Path, i%2)) == nil {
				taken.Add(1)
			}
		})
	}
	if takers.Wait(); taken.Load() != 1 {
		t.Errorf("it was taken %d times", taken.Load())
	}

	write(t, in.Path, "Something that nobody has judged.")
	fails(t, in.claim(in.Path+".running"), "changed as it was being taken")
	if entries, _ := os.ReadDir(filepath.Dir(in.Path)); len(entries) != 2 || entries[0].Name() != "instructions.md" {
		t.Errorf("the folder holds %v", entries)
	}
}

func FuzzInstructions(f *testing.F) {
	f.Add([]byte("---\ncheck: |\n  x\nenv: {A: 1}\ndeny: [a]\n---\nGo."))
	f.Add([]byte("+++\ncheck = 'x'\n+++\nGo."))
	f.Fuzz(func(t *testing.T, content []byte) {
		if in, err := parse("/job.md", content); err == nil && strings.TrimSpace(in.Text) == "" {
			t.Fatalf("%q was accepted with nothing to do", content)
		}
	})
}
