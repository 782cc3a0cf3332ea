package image

import (
	"context"
	_ "embed" // for customize.sh
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/image/debian"
)

//go:embed customize.sh
var customize string

// hostApt is what an image takes from the host's apt.
type hostApt struct {
	// sources is empty when the host has no Debian mirror, and mmdebstrap then picks one.
	sources []string
	// options stay in the image.
	options []string
	// env carries the proxy, whose address may hold a password and must not stay.
	env []string
}

func readHostApt(ctx context.Context) hostApt {
	targets, _ := exec.CommandContext(ctx, "apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)", "Created-By: Packages").Output()
	config, _ := exec.CommandContext(ctx, "apt-config", "dump", "--format", "%f %v%n", "Acquire").Output()
	apt := parseHostApt(string(targets), string(config))
	if mirror := os.Getenv("JETABLE_DEBIAN_MIRROR"); mirror != "" {
		apt.sources = []string{fmt.Sprintf("deb %s %s main", mirror, suite)}
	}
	return apt
}

func parseHostApt(targets, config string) hostApt {
	apt := hostApt{options: []string{`Acquire::Retries "3"`, `Acquire::Languages "none"`, `APT::Install-Recommends "false"`}}
	mirrors := map[string]string{}
	for line := range strings.Lines(targets) {
		label, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		// A password would stay in the image, and a guest cannot use the host's files.
		if u, err := url.Parse(address); err == nil && strings.HasPrefix(u.Scheme, "http") && u.User == nil && mirrors[label] == "" {
			mirrors[label] = address
		}
	}
	if main := mirrors["Debian"]; main != "" {
		apt.sources = []string{fmt.Sprintf("deb %s %s main", main, suite)}
		if security := mirrors["Debian-Security"]; security != "" {
			apt.sources = append(apt.sources, fmt.Sprintf("deb %s %s-security main", security, suite))
		}
	}
	for line := range strings.Lines(config) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.ToLower(key) {
		case "acquire::check-valid-until", "acquire::check-date": // a mirror of a fixed date needs these
			apt.options = append(apt.options, fmt.Sprintf("%s %q", key, value))
		case "acquire::http::proxy":
			apt.env = append(apt.env, "http_proxy="+value)
		case "acquire::https::proxy":
			apt.env = append(apt.env, "https_proxy="+value)
		}
	}
	return apt
}

// aptKeys makes a folder of the keys that the host's apt trusts, and Debian's.
// Ubuntu's apt has none of Debian's, and its debian-archive-keyring may be too old.
func aptKeys() (dir string, err error) {
	if dir, err = os.MkdirTemp("", "jetable-keys-"); err != nil {
		return "", err
	}
	keys := map[string][]byte{"jetable-debian.gpg": debian.Keyring}
	paths, _ := filepath.Glob("/etc/apt/trusted.gpg.d/*")
	for _, path := range paths {
		if key, err := os.ReadFile(path); err == nil {
			keys[filepath.Base(path)] = key
		}
	}
	// mmdebstrap reads them as another user.
	for name, key := range keys {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.WriteFile(path, key, 0o644), os.Chmod(path, 0o644))
	}
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		_ = os.RemoveAll(dir)
	}
	return dir, err
}

// readMirrors reads what customize.sh noted.
func readMirrors(tree fs.FS) Mirrors {
	read := func(manager string) string {
		data, _ := fs.ReadFile(tree, "var/lib/jetable/mirrors."+manager)
		return strings.TrimSpace(string(data))
	}
	return Mirrors{Apt: strings.Fields(read("apt")), Npm: read("npm"), Pip: strings.Fields(read("pip"))}
}
