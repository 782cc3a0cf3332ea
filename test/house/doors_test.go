package house

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// doors names the packages of each area, besides its top one, that other areas may import.
// The area host is a set of small tools, and all of those are open.
var doors = map[string][]string{
	// Each has a command of its own.
	"remote": {"end", "proof", "provision"},
	"doctor": {"exposure", "selftest"},
	// This computer as a Host, and three things that are written on a Sandbox. All four import the top package.
	"sandbox": {"local", "console", "sshd", "transfer"},
	"agent":   {"gitsetup", "npm"},
	"wall":    {"driver", "guestbin", "qemu", "vm"},
	// What a gateway is configured with, and its end for a wall with no guest.
	"gateway": {"ca", "meter", "preset", "secret", "sshagent", "plug", "login", "bridge", "cache"},
	// It has no top package: four stores, and three views of them.
	"history":  {"content", "journal", "held", "transcript", "receipt", "patch", "restore"},
	"settings": {"devcontainer", "dockerfile", "pathrule", "rule", "starter", "toolchain"},
	"share":    {"lasting"},
	"image":    {"oci"},
	"wire":     {"fsproto", "qcow2"},
}

func TestAreasAreEnteredByTheirDoors(t *testing.T) {
	used := map[string]bool{}
	for _, file := range sources(t) {
		from, inArea := tableName(path.Join(module, path.Dir(file.path)))
		if !inArea && !strings.HasPrefix(file.path, "cmd/") || strings.HasSuffix(file.path, "_test.go") {
			continue
		}
		for _, imported := range file.Imports {
			name, _ := strings.CutPrefix(strings.Trim(imported.Path.Value, `"`), internal)
			area, inner, _ := strings.Cut(name, "/")
			if !strings.Contains(imported.Path.Value, internal) || inner == "" || area == from || area == "host" {
				continue
			}
			if used[name] = true; !slices.Contains(doors[area], inner) {
				t.Errorf("%s imports %s, which is no door of its area; use package %s, or add it to doors", file.path, name, area)
			}
		}
	}
	for area, names := range doors {
		for _, inner := range names {
			if !used[area+"/"+inner] {
				t.Errorf("no other area imports %s/%s; take it out of doors", area, inner)
			}
		}
	}
}
