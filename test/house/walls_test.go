package house

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
)

// product returns the sources that are built into jetable, other than those of the area `wall`.
func product(t *testing.T) []source {
	return slices.DeleteFunc(sources(t), func(file source) bool {
		area, ok := tableName(path.Join(module, path.Dir(file.path)))
		return !ok || area == "wall" || strings.HasSuffix(file.path, "_test.go")
	})
}

func TestOnlyWallImportsAWall(t *testing.T) {
	for _, file := range product(t) {
		if strings.HasPrefix(file.path, "internal/doctor/") && path.Base(file.path) == "machine.go" {
			continue // it reports on QEMU itself, whichever wall is chosen
		}
		for _, imported := range file.Imports {
			name, ok := strings.CutPrefix(strings.Trim(imported.Path.Value, `"`), internal+"wall/")
			if ok && name != "driver" && name != "guestbin" {
				t.Errorf("%s imports wall/%s; go through package wall", file.path, name)
			}
		}
	}
}

// isWall reports whether an expression spells a wall's name, as its constant or as text.
func isWall(e ast.Expr, inSettings bool) bool {
	var name string
	switch e := e.(type) {
	case *ast.SelectorExpr:
		if from, ok := e.X.(*ast.Ident); ok && from.Name == "settings" {
			name = e.Sel.Name
		}
	case *ast.Ident:
		if inSettings && e.IsExported() {
			name = e.Name
		}
	case *ast.BasicLit:
		name = strings.Trim(e.Value, `"`)
	}
	return slices.Contains(settings.Walls(), settings.Wall(strings.ToLower(name)))
}

func TestOnlyWallAsksWhichWallItHas(t *testing.T) {
	for _, file := range product(t) {
		if file.path == "internal/settings/wall.go" { // the table
			continue
		}
		positions := token.NewFileSet()
		whole, err := parser.ParseFile(positions, "../../"+file.path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(whole, func(node ast.Node) bool {
			var suspects []ast.Expr
			switch n := node.(type) {
			case *ast.SelectorExpr:
				suspects = []ast.Expr{n}
			case *ast.BinaryExpr:
				suspects = []ast.Expr{n.X, n.Y}
			case *ast.CaseClause:
				suspects = n.List
			}
			if slices.ContainsFunc(suspects, func(e ast.Expr) bool { return isWall(e, whole.Name.Name == "settings") }) {
				t.Errorf("%s names a wall; ask what the wall Has", positions.Position(node.Pos()))
			}
			return true
		})
	}
}
