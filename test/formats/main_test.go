//go:build linux

// Package formats tests that today's jetable opens what earlier releases stored.
//
// Each archive in testdata was written by the release, or in the format version, that it is named after, through testdata/record, and never changes.
package formats

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m) }

// eachRelease gives test the computer of a user who has just upgraded. Its projects are in /srv, as they were.
func eachRelease(t *testing.T, test func(*testing.T, *box.Box)) {
	archives, _ := filepath.Glob("testdata/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("there is no archive")
	}
	for _, archive := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(archive), ".tar.gz"), func(t *testing.T) {
			b := box.New(t)
			root := filepath.Dir(b.Home)
			unpack := b.HostCommand("tar", "-xpzf", archive, "--no-same-owner", "--warning=no-timestamp", "-C", root)
			unpack.Dir = ""
			if r := b.Finish(unpack); r.Status != 0 {
				t.Fatal(r)
			}
			if err := syscall.Mount(root, "/srv", "", syscall.MS_BIND, ""); err != nil { // the tests have a mount namespace of their own
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = syscall.Unmount("/srv", syscall.MNT_DETACH) })
			b.Project = "/srv/project"
			test(t, b)
		})
	}
}

// expectCovers checks that the JSON text now says all that then does. It may have more fields.
func expectCovers(t *testing.T, now, then string) {
	t.Helper()
	var values [2]any
	for i, text := range []string{now, then} {
		if err := json.Unmarshal([]byte(text), &values[i]); err != nil {
			t.Fatalf("%v: %s", err, text)
		}
	}
	compare(t, "", values[0], values[1])
}

func compare(t *testing.T, path string, now, then any) {
	t.Helper()
	switch then := then.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range then {
			// An archive keeps neither an image's disks, nor the inode's time that dates a held change.
			if name != "bytes" && (name != "time" || then["held"] != true) {
				compare(t, path+"."+name, fields[name], value)
			}
		}
	case []any:
		items, _ := now.([]any)
		if len(items) != len(then) {
			t.Errorf("%s is %v, and was %v", path, now, then)
			return
		}
		for i := range then {
			compare(t, fmt.Sprintf("%s[%d]", path, i), items[i], then[i])
		}
	default:
		if now != then {
			t.Errorf("%s is %v, and was %v", path, now, then)
		}
	}
}
