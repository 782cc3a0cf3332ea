package local

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/layers"
)

func TestAllThatIsKeptIsShown(t *testing.T) {
	const refused = "not a plain file"
	tool := layers.File("usr/local/bin/tool", "12")
	for i, c := range []struct {
		want    string
		entries []layers.Entry
	}{
		{"[{/opt/a 2 3} {/usr/local/bin/tool 1 2}] <nil>", []layers.Entry{tool, layers.Dir("opt/a/"), layers.File("opt/a/b/c", "123"), layers.Link("opt/a/d", "opt/a/b/c")}},
		{refused, []layers.Entry{layers.File("etc/profile", "")}},
		{refused, []layers.Entry{layers.File("opt/../etc/profile", "")}},
		{refused, []layers.Entry{layers.File("home/agent/.bashrc", "")}},
		{refused, []layers.Entry{layers.Symlink("opt/a", "/etc"), layers.File("opt/a/profile", "")}},
		{refused, []layers.Entry{layers.Link("opt/a", "etc/shadow")}},
		{refused, []layers.Entry{layers.File("opt/earlier/profile", "")}},
		{refused, []layers.Entry{tool, tool}},
		{refused, []layers.Entry{{Header: tar.Header{Typeflag: tar.TypeBlock, Name: "opt/disk"}}}},
	} {
		if got := fmt.Sprint(sift(bytes.NewReader(layers.Tar(c.entries...)), io.Discard, map[string]bool{"opt/earlier": true})); !strings.Contains(got, c.want) {
			t.Errorf("%d: got %s, want %s", i, got, c.want)
		}
	}
}
