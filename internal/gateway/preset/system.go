package preset

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// fedoraRepositories stands in for the metalink, which lists hundreds of strangers' hosts. This host redirects to one of them.
const fedoraRepositories = `[fedora]
metalink=
baseurl=%[1]s/releases/$releasever/Everything/$basearch/os/
[updates]
metalink=
baseurl=%[1]s/updates/$releasever/Everything/$basearch/
`

func (p *Packages) dnf(h host, image Image) {
	fedora := "https://download.fedoraproject.org/pub/fedora/linux"
	files, _ := filepath.Glob(h.system("etc/yum.repos.d/fedora*.repo"))
	if root, _, ok := strings.Cut(p.readINI(files...)["fedora.baseurl"], "/releases/"); ok && mirror(root) != nil {
		fedora = p.use(h, "dnf", root)[0]
	}
	p.allow("dnf", fedora)
	p.rule("dnf", "dl.fedoraproject.org", "cdn-ubi.redhat.com", "repo.almalinux.org", "dl.rockylinux.org", "mirror.stream.centos.org", "cdn.amazonlinux.com")
	if image.Foreign {
		p.Files["/etc/dnf/repos.override.d/50-jetable.repo"] = fmt.Sprintf(fedoraRepositories, fedora)
	}
}

// containers allows the public registries, and has Docker and Podman use the user's mirrors of Docker Hub.
func (p *Packages) containers(h host) {
	p.rule("containers", "registry-1.docker.io", "auth.docker.io", "index.docker.io", "ghcr.io", "quay.io", "mcr.microsoft.com", "gcr.io",
		"registry.k8s.io", "public.ecr.aws", "registry.fedoraproject.org")
	var docker struct {
		Mirrors []string `json:"registry-mirrors"`
	}
	for _, path := range []string{h.system("etc/docker/daemon.json"), h.home(".docker/daemon.json"), filepath.Join(h.configHome(), "docker/daemon.json")} {
		_ = json.Unmarshal([]byte(p.read(path)), &docker)
	}
	var podman struct {
		Registry []struct {
			Prefix, Location string
			Mirror           []struct{ Location string }
		}
	}
	_ = toml.Unmarshal([]byte(p.read(filepath.Join(h.configHome(), "containers/registries.conf"))), &podman)
	for _, registry := range podman.Registry {
		for _, m := range registry.Mirror {
			if registry.Prefix == "docker.io" || registry.Location == "docker.io" {
				docker.Mirrors = append(docker.Mirrors, "https://"+m.Location)
			}
		}
	}
	if docker.Mirrors = p.use(h, "containers", docker.Mirrors...); len(docker.Mirrors) == 0 {
		return
	}
	text, _ := json.Marshal(docker)
	p.Files["/etc/docker/daemon.json"] = string(text)
	conf := "[[registry]]\nlocation = \"docker.io\"\n"
	for _, address := range docker.Mirrors {
		u, _ := url.Parse(address)
		conf += fmt.Sprintf("[[registry.mirror]]\nlocation = %q\n", strings.TrimSuffix(u.Host+u.Path, "/"))
	}
	p.Files["/etc/containers/registries.conf.d/50-jetable.conf"] = conf
}
