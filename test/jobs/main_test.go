//go:build linux

// Package jobs tests unattended jobs, mostly behind the process wall; package walls has one behind each.
// Most tests need no model: their agent is a shell that runs the lines of its prompt marked "$ ".
package jobs

import (
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/job"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestMain(m *testing.M) { box.Main(m, box.Agent("claude")) }

const userConfig = `
agent = "shell"
notify = 'echo "$JETABLE_OUTCOME $JETABLE_FILE" >>"$HOME/notified"'

[agents.shell]
command = ["bash", "-c", 'cat >/tmp/prompt; eval "$(sed -n "s/^[$] //p" /tmp/prompt)"']
`

func newBox(t *testing.T) *box.Box { return box.New(t).Behind(settings.Process, userConfig) }

// marked returns the names of the project's files that match a pattern.
func marked(b *box.Box, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(b.Project, pattern))
	return paths
}

// ended checks that the only job has this outcome, wherever that is to show.
func ended(t *testing.T, b *box.Box, want job.Outcome) job.Record {
	t.Helper()
	records, err := job.List(b.Dirs())
	if err != nil || len(records) != 1 {
		t.Fatalf("the jobs are %+v, %v", records, err)
	}
	r := records[0]
	if files := marked(b, "*.20*."+string(want)+".md"); r.Outcome != want || len(files) != 1 || files[0] != r.File {
		t.Fatalf("want %s; the record is %+v, and the log:\n%s", want, r, b.Run("logs", r.Name).Stdout)
	}
	box.Holds(t, b.Host("cat ~/notified"), string(want)+" "+r.File)
	return r
}
