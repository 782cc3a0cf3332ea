// Package npm installs an npm package in a guest. npm itself takes minutes to
// download and unpack an agent on an emulated processor, so the host does that
// part, for the kind of package that agents are: one with no dependencies but
// optional ones at exact versions. Anything else is left to the guest's npm.
//
// The registry is distrusted. Its archives are checked against its own digests
// and passed on; nothing of them is written to the host's disk or run there.
package npm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// The limits on what a registry may send.
const (
	maxManifest = 4 << 20
	maxPackages = 64
)

var errNotFound = errors.New("the registry does not have it")

// A Source is where packages come from, and what they are for.
type Source struct {
	Client *http.Client
	// Registries holds addresses by scope, such as "@team", and the default under "".
	Registries map[string]string
	// NodeMirror, unless empty, stands for Node's own site.
	NodeMirror string
	// Arch is the guest's, as Go spells it.
	Arch string
}

// A manifest is the registry's account of one version of a package.
type manifest struct {
	// name is the folder that it is installed as, which an alias makes differ from the registry's.
	name string
	// sha256 is set for what is not from npm, and has that digest.
	sha256 bool

	OS, CPU              platforms
	Bin                  json.RawMessage
	Scripts              map[string]string
	Dependencies         map[string]string
	PeerDependencies     map[string]string
	OptionalDependencies map[string]string
	Dist                 struct{ Tarball, Integrity string }
}

// platforms is a list, or one by itself.
type platforms []string

func (p *platforms) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		raw = []byte("[" + string(raw) + "]")
	}
	return json.Unmarshal(raw, (*[]string)(p))
}

// split parts NAME[@VERSION].
func split(spec string) (name, version string) {
	if at := strings.LastIndexByte(spec, '@'); at > 0 {
		return spec[:at], spec[at+1:]
	}
	return spec, "latest"
}

// resolve returns the package, and then those of its optional dependencies that the guest can use.
func (s Source) resolve(ctx context.Context, spec string) ([]manifest, error) {
	name, version := split(spec)
	root, err := s.manifest(ctx, name, version)
	if err != nil {
		return nil, err
	}
	if len(root.Dependencies)+len(root.PeerDependencies) > 0 || len(root.OptionalDependencies) > maxPackages {
		return nil, errors.New("it has dependencies")
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(root.OptionalDependencies)), func(name string) bool {
		// Builds for another C library, and for processors without AVX2, which an installer fetches if it must.
		return strings.HasSuffix(name, "-musl") || strings.HasSuffix(name, "-baseline")
	})
	optional, errs := make([]manifest, len(names)), make([]error, len(names))
	var fetching sync.WaitGroup
	for i, name := range names {
		fetching.Go(func() {
			// A mirror may lack other platforms' builds.
			if optional[i], errs[i] = s.manifest(ctx, name, root.OptionalDependencies[name]); errors.Is(errs[i], errNotFound) {
				errs[i] = nil
			}
		})
	}
	fetching.Wait()
	optional = slices.DeleteFunc(optional, func(m manifest) bool {
		return m.Dist.Tarball == "" || !admits(m.OS, "linux") || !admits(m.CPU, strings.Replace(s.Arch, "amd64", "x64", 1)) || len(m.Dependencies) > 0 || len(m.hooks()) > 0
	})
	return append([]manifest{root}, optional...), errors.Join(errs...)
}

// admits reads a list of platforms, where ! excludes one.
func admits(list []string, platform string) bool {
	onlyExcludes := !slices.ContainsFunc(list, func(p string) bool { return !strings.HasPrefix(p, "!") })
	return !slices.Contains(list, "!"+platform) && (onlyExcludes || slices.Contains(list, platform))
}

// hooks returns the scripts that npm runs on installing the package.
func (m manifest) hooks() (scripts []string) {
	for _, name := range []string{"preinstall", "install", "postinstall"} {
		if script := m.Scripts[name]; script != "" {
			scripts = append(scripts, script)
		}
	}
	return scripts
}

func (s Source) manifest(ctx context.Context, name, version string) (m manifest, err error) {
	m.name = name
	if alias, ok := strings.CutPrefix(version, "npm:"); ok {
		name, version = split(alias)
	}
	if !plainName(m.name) || !plainName(name) || strings.ContainsAny(version, "^~<>=*|/: ") {
		return m, fmt.Errorf("%.80s@%.40s is not one exact version of a package", name, version)
	}
	scope, _, _ := strings.Cut(name, "/")
	registry, ok := s.Registries[scope]
	if !ok {
		registry = s.Registries[""]
	}
	body, err := s.get(ctx, strings.TrimSuffix(registry, "/")+"/"+url.PathEscape(name)+"/"+url.PathEscape(version))
	if err != nil {
		return m, err
	}
	defer body.Close()
	err = json.NewDecoder(io.LimitReader(body, maxManifest)).Decode(&m)
	return m, err
}

func plainName(name string) bool {
	parts := strings.Split(name, "/")
	return len(parts) == 1+strings.Count(name, "@") && len(parts) <= 2 && !slices.ContainsFunc(parts, func(part string) bool {
		return part == "" || part[0] == '.' || strings.Trim(part, "@abcdefghijklmnopqrstuvwxyz0123456789._-") != ""
	})
}

func (s Source) get(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := s.Client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		if response.StatusCode == http.StatusNotFound {
			return nil, fmt.Errorf("%s: %w", address, errNotFound)
		}
		return nil, fmt.Errorf("%s: %s", address, response.Status)
	}
	return response.Body, nil
}
