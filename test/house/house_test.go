// Package house tests the rules that the code base keeps.
package house

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	module   = "github.com/jetable/jetable"
	internal = module + "/internal/"
)

// dependencies returns the top-level packages under internal/ that a package is built from.
func dependencies(t *testing.T, pattern string) []string {
	list := exec.Command("go", "list", "-deps", pattern)
	list.Env = append(os.Environ(), "GOOS=linux")
	output, err := list.Output()
	if err != nil {
		t.Fatal(pattern, err)
	}
	var names []string
	for path := range strings.FieldsSeq(string(output)) {
		if name, ok := strings.CutPrefix(path, internal); ok {
			names = append(names, strings.Split(name, "/")[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestTheGuestHasNoneOfTheHostsCode(t *testing.T) {
	if got := dependencies(t, "../../cmd/jetable-guest"); !slices.Equal(got, []string{"guest", "wire"}) {
		t.Error(got)
	}
}

func TestTheHostHasNoGuestOrFixtureCode(t *testing.T) {
	if got := dependencies(t, "../../cmd/jetable"); slices.Contains(got, "guest") || slices.Contains(got, "fixture") {
		t.Error(got)
	}
}

func read(t *testing.T, pattern string) map[string]string {
	paths, _ := filepath.Glob("../../" + pattern)
	texts := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(data)
	}
	return texts
}

func TestDocsNameFilesAndTestsThatExist(t *testing.T) {
	var tests strings.Builder
	for _, pattern := range []string{"*/*/*_test.go", "*/*/*/*_test.go", "*/*/*/*/*_test.go"} {
		for _, source := range read(t, pattern) {
			tests.WriteString(source)
		}
	}
	for _, pattern := range []string{"README.md", "docs/*.md"} {
		for path, text := range read(t, pattern) {
			for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(text, -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
			for _, name := range regexp.MustCompile("`((Test|Fuzz)[A-Z]\\w+)`").FindAllStringSubmatch(text, -1) {
				if !strings.Contains(tests.String(), "func "+name[1]+"(") {
					t.Errorf("%s names %s, which does not exist", path, name[1])
				}
			}
		}
	}
}
