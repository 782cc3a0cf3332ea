//go:build linux && slow

package install

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// releaseConfig returns the project's own settings for goreleaser, cut down to this computer's .deb and moved into dir.
func releaseConfig(t *testing.T, dir string) string {
	text, err := os.ReadFile("../../.goreleaser.yaml")
	if err != nil {
		t.Fatal(err)
	}
	type section = map[string]any // most of the file passes through unread
	var config struct {
		Builds, Nfpms, Archives []section
		Before                  struct{ Hooks []string }
		Rest                    section `yaml:",inline"`
	}
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(string(text), "src: build/", "src: "+dir+"/")), &config); err != nil {
		t.Fatal(err)
	}
	foreign := func(s section) bool { return s["id"] != runtime.GOARCH }
	config.Builds, config.Nfpms = slices.DeleteFunc(config.Builds, foreign), slices.DeleteFunc(config.Nfpms, foreign)
	config.Builds[0]["targets"], config.Nfpms[0]["formats"] = []string{"linux_" + runtime.GOARCH}, []string{"deb"}
	delete(config.Builds[0], "flags") // which would have Go compile everything again
	config.Before.Hooks = []string{"scripts/dist-files " + dir + " " + runtime.GOARCH}
	config.Archives, config.Rest["dist"] = []section{{"formats": "none"}}, filepath.Join(dir, "dist")
	delete(config.Rest, "brews")
	if text, err = yaml.Marshal(config); err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// tryPackage has dpkg install the .deb in a root of its own, against a copy of this computer's list of packages.
func tryPackage(t *testing.T, n newcomer) {
	n.Write("../goreleaser.yaml", releaseConfig(t, filepath.Join(n.dir, "build")))
	n.inCheckout(t, `VERSION=$1 goreleaser release --snapshot --config "$0/goreleaser.yaml"`, release)
	n.Host(`cd ..; mkdir -p root/var/lib/dpkg/{info,updates}; cp /var/lib/dpkg/status root/var/lib/dpkg
		PATH=$PATH:/usr/sbin:/sbin dpkg --root "$PWD/root" --log /dev/null --force-not-root --install build/dist/*.deb
		cd root/usr/share; test -s bash-completion/completions/jetable; test -s zsh/vendor-completions/_jetable
		zcat man/man1/jetable-undo.1.gz | grep -q redo`)
	if depends := n.Host("dpkg-deb --field ../build/dist/*.deb Depends"); !strings.Contains(depends, "qemu-system") || !strings.Contains(depends, "mmdebstrap") {
		t.Errorf("it depends on %s", depends)
	}

	// With no guest program of the user's own and no modules to build one from, it must be the package's.
	n.Host("rm -r ../bin ~/.local/share/jetable/guest")
	n.Env = append(n.Env, "GOMODCACHE="+filepath.Join(n.Home, "none"))
	n.program = filepath.Join(n.dir, "root/usr/bin/jetable")
	n.expectRelease(t)
	r := n.Finish(n.jetable("doctor", "--self-test"))
	if t.Log(r); r.Status != 0 || !strings.Contains(r.Stdout, "ok    undo") || !strings.Contains(r.Stdout, "self-test passed: jetable v"+release) {
		t.Fail()
	}
	if left := n.Host("ls ~/.local/share/jetable"); strings.Contains(left, "guest") || slices.Contains(strings.Fields(left), "self-test") {
		t.Errorf("the data folder has:\n%s", left)
	}
}
