package image

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
)

// buildPath adds the folders that hold chroot and ldconfig, which a user's PATH often lacks.
func buildPath() string { return os.Getenv("PATH") + ":/usr/sbin:/sbin" }

// UsesMmdebstrap reports whether images are built on the host. Otherwise they begin as DebianImage.
func UsesMmdebstrap() bool {
	return hostpath.Exists("/etc/debian_version") && os.Getenv("JETABLE_DEBIAN_IMAGE") == ""
}

// CheckBuildTools returns what would stop a build, each with its remedy.
func CheckBuildTools() []error {
	if !UsesMmdebstrap() {
		return nil
	}
	needs := [][2]string{{"mmdebstrap", "mmdebstrap"}}
	if os.Getuid() != 0 {
		needs = append(needs, [2]string{"newuidmap", "uidmap"})
	}
	var missing []string
	for _, need := range needs {
		if !slices.ContainsFunc(filepath.SplitList(buildPath()), func(dir string) bool { return hostpath.Exists(filepath.Join(dir, need[0])) }) {
			missing = append(missing, need[1])
		}
	}
	var faults []error
	if len(missing) > 0 {
		faults = append(faults, fmt.Errorf("packages are missing; run `sudo apt-get install %s`", strings.Join(missing, " ")))
	}
	if err := checkNamespaces(len(missing) == 0); err != nil {
		faults = append(faults, err)
	}
	return faults
}

// checkNamespaces checks that mmdebstrap can stand in for root.
func checkNamespaces(installed bool) error {
	if os.Getuid() != 0 {
		me, err := user.Current()
		if err != nil {
			return fmt.Errorf("cannot tell who you are: %w", err)
		}
		for _, file := range []string{"/etc/subuid", "/etc/subgid"} {
			data, _ := os.ReadFile(file)
			if text := "\n" + string(data); !strings.Contains(text, "\n"+me.Username+":") && !strings.Contains(text, "\n"+me.Uid+":") {
				return fmt.Errorf("%s gives you no ids; run `sudo usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 %s`", file, me.Username)
			}
		}
	}
	if !installed {
		return nil
	}
	if output, err := exec.Command("mmdebstrap", "--unshare-helper", "true").CombinedOutput(); err != nil {
		return fmt.Errorf("mmdebstrap cannot make a user namespace (%s); allow those, as with `sudo sysctl kernel.unprivileged_userns_clone=1`", strings.TrimSpace(string(output)))
	}
	return nil
}
