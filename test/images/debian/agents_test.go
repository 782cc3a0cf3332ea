//go:build linux && slow

package debian

import (
	"os"
	"regexp"
	"runtime"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/layers"
)

func TestNativeAgentsNeedNeitherNodeNorApt(t *testing.T) {
	b := box.New(t).Online()
	b.OwnStore()
	const broken = "#!/bin/sh\nexit 1\n"
	save(t, b, runtime.GOARCH, must(os.ReadFile(system())), layers.Tar(layers.File("usr/bin/apt-get", broken), layers.File("usr/bin/node", broken)))
	for _, agent := range []string{"claude", "codex", "opencode"} {
		if version := b.Must(agent, "--image", "./image.tar", "--", "--version"); !regexp.MustCompile(`\d+\.\d+\.\d+`).MatchString(version) {
			t.Errorf("%s: %s", agent, version)
		}
	}
}
