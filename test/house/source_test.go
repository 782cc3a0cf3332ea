package house

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A source is the head of one Go file, whichever system it is built for.
type source struct {
	*ast.File
	path  string
	lines int
}

func sources(t *testing.T) (all []source) {
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "bin" || name == "dist" || name != "." && strings.HasPrefix(name, ".") && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" {
			return err
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly|parser.ParseComments)
		all = append(all, source{file, name, bytes.Count(text, []byte("\n"))})
		return err
	})
	if err != nil || len(all) == 0 {
		t.Fatal("no sources:", err)
	}
	return all
}

// layers returns the row of each package in the architecture's table.
func layers(t *testing.T) map[string]int {
	_, table, _ := strings.Cut(read(t, "docs/architecture.md")["../../docs/architecture.md"], "\n## Areas\n")
	_, table, _ = strings.Cut(table, "\n| Area |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]int{}
	for row, line := range strings.Split(table, "\n") {
		for _, name := range regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(line, -1) {
			rows[name[1]] = row
		}
	}
	return rows
}

// tableName returns what the table calls the package with that import path, if it belongs there.
func tableName(importPath string) (string, bool) {
	if importPath == module {
		return "jetable", true
	}
	rest, ok := strings.CutPrefix(importPath, internal)
	name, _, _ := strings.Cut(rest, "/")
	return name, ok
}

func TestImportsPointOneWay(t *testing.T) {
	rows, found := layers(t), map[string]bool{}
	for _, file := range sources(t) {
		name, ok := tableName(path.Join(module, path.Dir(file.path)))
		if !ok || strings.HasSuffix(file.path, "_test.go") {
			continue
		}
		if _, listed := rows[name]; !listed && !found[name] {
			t.Errorf("docs/architecture.md leaves out %s", name)
		}
		found[name] = true
		for _, imported := range file.Imports {
			if other, ok := tableName(strings.Trim(imported.Path.Value, `"`)); ok && rows[other] < rows[name] {
				t.Errorf("%s imports %s, which docs/architecture.md does not put below it", file.path, other)
			}
		}
	}
	for name := range rows {
		if !found[name] {
			t.Errorf("docs/architecture.md lists %s, which does not exist", name)
		}
	}
}

func TestEachPackageHasOneCommentThatNamesIt(t *testing.T) {
	comments := map[string]int{}
	for _, file := range sources(t) {
		dir := path.Dir(file.path)
		if slices.Contains(strings.Split(dir, "/"), "testdata") {
			continue
		}
		opening := "Package " + file.Name.Name + " "
		if file.Name.Name == "main" {
			opening = "Command " + path.Base(dir) + " "
		}
		count := comments[dir]
		if strings.HasPrefix(file.Doc.Text(), opening) {
			count++
		}
		comments[dir] = count
	}
	for dir, count := range comments {
		if count != 1 {
			t.Errorf("%s has %d package comments", dir, count)
		}
	}
}

func TestFilesAreShort(t *testing.T) {
	for _, file := range sources(t) {
		if file.lines > 500 {
			t.Errorf("%s has %d lines; split it", file.path, file.lines)
		}
	}
}
