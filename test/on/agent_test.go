//go:build linux

package on

import (
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

func TestClaudeCodeOnAServer(t *testing.T) {
	m, addHost := modelHost(t, model.Run("dmesg | grep -q gVisor && echo made >result"), model.Say("All done."))
	w := newWorld(t, settings.GVisor)
	w.Env = append(w.Env, "ANTHROPIC_API_KEY="+apiKey)
	box.Holds(t, w.Must("claude", "--on", "vps", addHost, "--", "-p", "Make it."), "All done.")
	box.Equal(t, m.Last().Key, apiKey)
	w.hasNowhere(apiKey)
	w.lacks("result")
	box.Equal(t, w.Turns(), `1 "Make it." ["dmesg | grep -q gVisor && echo made >result"] [result]`)
	w.Must("apply")
	box.Equal(t, w.Read("result"), "made\n")
}

func TestAWatcherSendsItsJobsToTheServer(t *testing.T) {
	w := newWorld(t, settings.Process)
	w.Write("instructions.md", "$ echo made >result\n")
	w.background("watch", "--on", "vps", ".")
	box.Await(t, "the job's end", func() bool {
		done, _ := filepath.Glob(filepath.Join(w.Project, "*.done.md"))
		return len(done) > 0
	})
	w.lacks("result")
	w.Must("apply", "--on", "vps")
	box.Equal(t, w.Read("result"), "made\n")
}
