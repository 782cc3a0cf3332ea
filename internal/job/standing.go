package job

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/history/journal"
	"github.com/jetable/jetable/internal/history/receipt"
	"github.com/jetable/jetable/internal/host/dirs"
)

// A Standing is an attempt, added up. Its JSON is that of `jetable race --json`.
type Standing struct {
	// ID is its receipt's, or empty if it never started.
	ID      string  `json:"id"`
	Name    string  `json:"name"`
	Agent   string  `json:"agent"`
	Model   string  `json:"model,omitempty"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail,omitempty"`
	Passed  bool    `json:"passed"`
	Turns   int     `json:"turns"`
	// Changed is what `apply` would take. Tests are the paths by which it may have changed what the check means.
	Changed []receipt.Change `json:"changed"`
	Tests   []string         `json:"changed_tests"`
	Usage   receipt.Usage    `json:"usage"`
	Verdict *Verdict         `json:"check,omitempty"`

	Record Record `json:"-"`
}

// StandingOf adds up an attempt as it is now.
func StandingOf(d dirs.Dirs, r Record) (s Standing, err error) {
	a := r.Attempt
	s = Standing{
		ID: r.Receipt, Name: r.Name, Agent: a.Agent, Model: a.Model, Outcome: r.Outcome, Detail: r.Detail, Passed: r.Outcome == Done,
		Changed: []receipt.Change{}, Tests: []string{}, Usage: receipt.Usage{Models: []receipt.Model{}}, Verdict: a.Verdict, Record: r,
	}
	own, err := receipt.Find(d.Receipts(), r.Receipt)
	if r.Receipt == "" || errors.Is(err, receipt.ErrNotFound) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	report, err := own.Activity()
	if err != nil {
		return s, err
	}
	turns, err := own.Turns()
	if err != nil {
		return s, err
	}
	s.Usage, s.Turns = report.Usage, len(turns)-1
	inherited := own.Source != "" && len(turns) > 1 // what it started with is in turn 0
	spans := [][]journal.Span{nil}
	if inherited {
		spans = append(spans, []journal.Span{{From: turns[1].Spans[0].From}})
	}
	changes, err := own.ChangesDuring(spans...)
	if err != nil {
		return s, err
	}
	s.Changed = slices.DeleteFunc(slices.Clone(changes[0]), func(c receipt.Change) bool { return c.Lender != "" || c.Undone })
	for _, c := range changes[len(changes)-1] {
		if c.Lender == "" && !c.InGit() && (inherited || own.Source == "") && (isTest(c.Path, a.Check) || c.From != "" && isTest(c.From, a.Check)) {
			s.Tests = append(s.Tests, c.Path)
		}
	}
	return s, nil
}

// Best returns the index of the attempt to look at first, or -1: of those that passed, the cheapest that left the tests alone.
func Best(all []Standing) int {
	best := -1
	for i, s := range all {
		if s.Passed && (best < 0 || s.beats(all[best])) {
			best = i
		}
	}
	return best
}

func (s Standing) beats(o Standing) bool {
	if clean := len(s.Tests) == 0; clean != (len(o.Tests) == 0) {
		return clean
	}
	return s.Usage.USD < o.Usage.USD
}

var testName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i:(^|[/._-])(tests?|specs?|testdata|e2e|conftest|pytest|jest|vitest|mocharc|rspec|phpunit|snapshots__)([/._-]|$))|[a-z](Tests?|Spec|IT)\.\w+$|(^|/)Test[A-Z]`)
})

// runners are the files that say what a word of a check does.
var runners = map[string][]string{
	"make": {"makefile", "gnumakefile"}, "just": {"justfile"}, "tox": {"tox.ini"}, "rake": {"rakefile"},
	"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
}

// isTest reports whether a path looks like a test, or is something that the check runs.
func isTest(name, check string) bool {
	if strings.Contains(name, "__pycache__/") || strings.Contains(name, ".pytest_cache") { // running the tests leaves these
		return false
	}
	words := strings.FieldsFunc(check, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>'\"=", r) })
	return testName().MatchString(name) || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(runners[word], strings.ToLower(name))
	}) || slices.Contains(programs(check), name)
}

// programs returns the scripts that a check starts, by itself or through an interpreter.
func programs(check string) (names []string) {
	for command := range strings.FieldsFuncSeq(check, func(r rune) bool { return strings.ContainsRune("\n;&|()", r) }) {
		words := strings.Fields(command)
		if len(words) > 1 && slices.Contains([]string{"sh", "bash", "python", "python3", "node", "ruby", "perl", "."}, words[0]) {
			words = slices.DeleteFunc(words[1:], func(word string) bool { return strings.HasPrefix(word, "-") })
		}
		if len(words) > 0 {
			names = append(names, path.Clean(strings.Trim(words[0], `'"`)))
		}
	}
	return names
}
