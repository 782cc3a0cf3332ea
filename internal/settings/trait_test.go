package settings

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// Traits reach a field through its key, so a field with none would be passed over by every check.
func TestEachFieldHasOneKey(t *testing.T) {
	derived := []string{"Project", "Subfolder", "Unreadable", "DevContainer", "Toolchain", "Dropped", "NoPackages", "Notes", "User", "ProjectEnv"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Settings]()) {
		if !field.IsExported() || slices.Contains(derived, field.Name) {
			continue
		}
		var s Settings
		switch value := reflect.ValueOf(&s).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		case reflect.Bool:
			value.SetBool(true)
		case reflect.Struct:
			value.Field(0).SetString("1")
		default:
			value.Set(reflect.ValueOf(1).Convert(field.Type))
		}
		owners := slices.DeleteFunc(keys(), func(k key) bool { return !k.differs(&s, &Settings{}) })
		if len(owners) != 1 {
			t.Errorf("%s has %d keys in keys.go", field.Name, len(owners))
			continue
		}
		var copied Settings
		if owners[0].assign(&copied, &s); !reflect.DeepEqual(copied, s) {
			t.Errorf("%s does not copy %s", owners[0].name, field.Name)
		}
	}
}

func TestNoOtherPackageListsKeys(t *testing.T) {
	var names []string
	for _, k := range keys() {
		names = append(names, `"`+k.name+`"`)
	}
	files := token.NewFileSet()
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if path == "../settings" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if _, ok := node.(*ast.CompositeLit); !ok {
				continue
			}
			var listed []string
			for item := range ast.Preorder(node) {
				if text, ok := item.(*ast.BasicLit); ok && slices.Contains(names, text.Value) {
					add(&listed, text.Value)
				}
			}
			if len(listed) > 4 { // a few may be the same words by chance
				t.Errorf("%s lists %s; give those keys a Trait", files.Position(node.Pos()), listed)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestSettingsAreFoundByTheirTraits(t *testing.T) {
	s := newWorld(t, "engine = 'docker'\nnotify = 'true'", "").mustLoad("--keep", "--disk=40G", "--allow=a.test", "--host-port=80", "--ssh-key=work", "-e", "A=b")
	if got := s.Asked(NeedsMachine | NeedsThisComputer); !slices.Equal(got, []string{"keep", "host-port"}) {
		t.Error(got)
	}
	want := Settings{Isolation: VM, Engine: "docker", CPUs: s.CPUs, Memory: s.Memory, Disk: s.Disk, Allow: s.Allow}
	if got := s.Only(Served); !reflect.DeepEqual(got, want) {
		t.Errorf("%+v", got)
	}
	packed, err := s.Pack()
	if sent, _ := packed.Unpack(); err != nil || sent.Engine+sent.Notify != "" || sent.SSHKeys != nil || !sent.SSHAgent || !sent.Keep {
		t.Errorf("%+v, %v", sent, err)
	}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	BindOnly(set, Served)
	if set.Lookup("allow") == nil || set.Lookup("secret") != nil || set.Lookup("engine") != nil {
		t.Error(set.FlagUsages())
	}
}
