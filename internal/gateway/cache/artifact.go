package cache

import (
	"regexp"
	"strings"
	"sync"
)

// An Artifact is a file that its registry never changes.
type Artifact struct {
	// Kind is the ecosystem. Name and Version are empty for a file that is only part of a package, or of an index.
	Kind, Name, Version string
	// Digest is the SHA-256 that the path promises, if it does.
	Digest string
	// Moves is set where the name may come to mean other content, as a tag or a snapshot may.
	Moves bool
}

type shape struct {
	kind string
	path *regexp.Regexp
}

// shapes are the registries' layouts. The first that matches counts.
var shapes = sync.OnceValue(func() (all []shape) {
	const name, version = `(?P<name>[^/]+?)`, `(?P<version>\d[^/]*?)`
	for _, s := range [][2]string{
		{"oci", `/v2/.+/blobs/sha256:(?P<digest>[0-9a-f]{64})`},
		{"oci", `/v2/(?P<name>.+)/manifests/(?P<version>(?P<moves>[^/:]+))`},
		{"npm", `/(?P<name>(?:@[^/]+/)?[^/]+)/-/[^ ]*?-(?P<version>\d+\.\d+\.\d+[^/]*)\.tgz`},
		{"npm", `/download/(?P<name>@[^/]+/[^/]+)/` + version + `/[0-9a-f]{40}`},
		{"go", `/(?P<name>(?:[^/]*\.[^/]*)(?:/[^@]+)?)/@v/(?P<version>v\d+\.\d+\.\d+[^/]*)\.zip`},
		{"go", `/@v/v\d+\.\d+\.\d+[^/]*\.(?:mod|info)`},
		{"deb", `/` + name + `_` + version + `_[^/_]+\.u?deb`},
		{"deb", `/by-hash/SHA256/(?P<digest>[0-9a-f]{64})`},
		{"apk", `/` + name + `-(?P<version>\d[^/-]*-r\d+)\.apk`},
		{"rpm", `/` + name + `-(?P<version>[^/-]+-[^/-]+)\.[^/.]+\.rpm`},
		{"pip", `/(?P<name>[^/-]+)-(?P<version>[^/-]+)-[^/]+\.whl`},
		{"pip", `\.whl\.metadata`},
		{"cargo", `/` + name + `-(?P<version>\d+\.\d+\.\d+[^/]*)\.crate`},
		{"cargo", `/crates/` + name + `/` + version + `/download`},
		{"gem", `/gems/` + name + `-` + version + `\.gem`},
		{"nuget", `/` + name + `/` + version + `/[^/]+\.nupkg`},
		{"hex", `/tarballs/` + name + `-` + version + `\.tar`},
		{"pub", `/archives/` + name + `-` + version + `\.tar\.gz`},
		{"conda", `/(?:noarch|linux-\w+)/` + name + `-(?P<version>[^/-]+)-[^/-]+\.(?:conda|tar\.bz2)`},
		{"maven", `/(?P<name>[^/]+)/(?P<version>\d[^/]*?(?P<moves>-SNAPSHOT)?)/[^/]+\.(?:jar|aar|war)`},
		{"maven", `/\d[^/]*?(?P<moves>-SNAPSHOT)?/[^/]+\.(?:pom|module)`},
		{"pip", `/packages/(?:.+/)?` + name + `-(?P<version>\d[^/-]*)\.(?:tar\.gz|zip)`},
		{"composer", `/repos/(?P<name>[^/]+/[^/]+)/zipball/(?P<version>[0-9a-f]{40})`},
		{"gradle", `/distributions/(?P<name>gradle)-` + version + `-(?:bin|all)\.zip`},
		{"rustup", `/dist/\d{4}-\d\d-\d\d/` + name + `-(?P<version>\d+\.\d+\.\d+|beta|nightly)[^/]*\.tar\.[gx]z`},
		{"node", `/v\d+\.\d+\.\d+/(?P<name>node)-v(?P<version>\d+\.\d+\.\d+)[^/]*\.tar\.[gx]z`},
		{"playwright", `/builds/` + name + `/` + version + `/.+\.zip`},
	} {
		all = append(all, shape{s[0], regexp.MustCompile(s[1] + `$`)})
	}
	return all
})

// Identify tells an artifact by its path, which has been unescaped. Anything else is an index, and may change.
func Identify(path string) (a Artifact, ok bool) {
	for _, s := range shapes() {
		match := s.path.FindStringSubmatch(path[max(0, len(path)-1000):])
		if match == nil {
			continue
		}
		parts := map[string]string{}
		for i, name := range s.path.SubexpNames() {
			parts[name] = match[i]
		}
		a = Artifact{Kind: s.kind, Name: parts["name"], Version: parts["version"], Digest: parts["digest"], Moves: parts["moves"] != ""}
		if a.Kind == "go" { // which spells a capital as ! and the small letter
			pieces := strings.Split(a.Name, "!")
			for i, piece := range pieces[1:] {
				pieces[i+1] = strings.ToUpper(piece[:min(1, len(piece))]) + piece[min(1, len(piece)):]
			}
			a.Name = strings.Join(pieces, "")
		}
		return a, true
	}
	return a, false
}
