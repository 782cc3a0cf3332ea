//go:build linux && slow

package debian

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/image"
)

// Ubuntu is such a host.
func TestMmdebstrapOnAHostWithoutDebiansKeys(t *testing.T) {
	builder, done, err := image.Mmdebstrap(t.Context(), nil, []string{"kmod"})
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	// The copies of this host's own keys go too.
	const bare = `for dir in /etc/apt/trusted.gpg.d /usr/share/keyrings; do mount -t tmpfs none $dir; done
		for arg; do case $arg in --keyring=*) find "${arg#*=}" -type f ! -name 'jetable-*' -delete ;; esac; done
		exec "$@" --dry-run --mode=root`
	simulate := func(args []string) (string, error) {
		command := exec.Command("unshare", slices.Concat([]string{"--map-root-user", "--mount", "sh", "-ec", bare, "sh"}, args, []string{`--aptopt=APT::Sandbox::User "root"`})...)
		command.Env = builder.Env
		output, err := command.CombinedOutput()
		return string(output), err
	}
	if output, err := simulate(builder.Args); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	unaided := slices.DeleteFunc(slices.Clone(builder.Args), func(arg string) bool { return strings.HasPrefix(arg, "--keyring=") })
	if output, err := simulate(unaided); err == nil || !strings.Contains(output, "not signed") {
		t.Errorf("without jetable's keys: %v\n%s", err, output)
	}
}
