package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
)

// A policy is the sandbox object of a Claude Code settings file, or a whole srt settings file.
type policy struct {
	Network struct {
		AllowedDomains, DeniedDomains, DeniedResolvedAddresses []string
		TLSTerminate                                           *struct{}
	}
	Filesystem  struct{ AllowWrite, DenyWrite, AllowRead, DenyRead []string }
	Credentials struct {
		Files   []struct{ Path, Mode string }
		EnvVars []struct {
			Name, Mode, Extract, Decode string
			InjectHosts                 []string
		}
	}

	// claude is set for Claude Code's form, in which the project is writable unasked.
	claude bool
	// unhonoured names what jetable has no counterpart for.
	unhonoured []string
}

// policyKeys are those that policy reads, or that ask for what jetable always does.
var policyKeys = strings.Fields(`enabled failIfUnavailable autoAllowBashIfSandboxed allowPty mandatoryDenySearchDepth
	network.allowedDomains network.deniedDomains network.deniedResolvedAddresses network.strictAllowlist network.allowLocalBinding
	network.tlsTerminate filesystem.allowWrite filesystem.denyWrite filesystem.allowRead filesystem.denyRead
	credentials.files credentials.envVars`)

type jsonObject = map[string]json.RawMessage

func parsePolicy(content []byte) (p policy, err error) {
	text, err := textfile.Decode(content)
	if err != nil {
		return p, err
	}
	data, err := hujson.Standardize([]byte(text))
	var top jsonObject
	if err != nil || json.Unmarshal(data, &top) != nil {
		return p, errors.Join(errors.New("it is not a JSON object; give a settings file of Claude Code or srt"), err)
	}
	if inner, ok := top["sandbox"]; ok {
		if top["permissions"] != nil {
			p.unhonoured = append(p.unhonoured, "permissions (but for those that deny Read and Edit)")
		}
		data, p.claude = inner, true
	} else if top["network"] == nil && top["filesystem"] == nil {
		return p, errors.New("it has no sandbox, network or filesystem object; give a settings file of Claude Code or srt")
	}
	if err := json.Unmarshal(data, &p); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return p, fmt.Errorf("%s cannot be a JSON %s; correct it", cmp.Or(wrong.Field, "sandbox"), wrong.Value)
		}
		return p, err
	}
	p.noteUnknown("", data)
	return p, nil
}

// noteUnknown names the keys that are not read. One that is false or empty asks for nothing.
func (p *policy) noteUnknown(prefix string, data []byte) {
	var object jsonObject
	_ = json.Unmarshal(data, &object)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		key := prefix + name
		is := func(known string) bool { return strings.EqualFold(key, known) }
		switch value := strings.Join(strings.Fields(string(object[name])), ""); {
		case slices.ContainsFunc([]string{"network", "filesystem", "credentials", "network.tlsTerminate"}, is):
			p.noteUnknown(key+".", object[name])
		case !slices.ContainsFunc(policyKeys, is) && !slices.Contains([]string{"false", "null", "[]", "{}"}, value):
			p.unhonoured = append(p.unhonoured, key)
		}
	}
}

func setPolicy(s *Settings, text, base string) (bool, error) {
	file, err := parseShare(strings.TrimSpace(text), base)
	if err != nil {
		return false, errors.New("write the path of a settings file of Claude Code or srt")
	}
	return add(&s.Policies, file.Path), nil
}

// applyPolicies takes in the policy files. One that a sandbox could have written needs trust to widen.
func (s *Settings) applyPolicies() (widenings []*Untrusted, err error) {
	for _, path := range s.Policies {
		content, err := textfile.Read(path, maxFileSize)
		if err != nil {
			return nil, fmt.Errorf("cannot read the policy: %w", err)
		}
		asks, err := s.applyPolicy(path, content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if len(asks) > 0 && len(s.inShares(path))+len(s.inShares(hostpath.Resolved(path))) > 0 {
			widenings = append(widenings, &Untrusted{File: NewFile(path, content), Asks: asks})
		}
	}
	return widenings, nil
}

// PolicyWidenings is Widenings with one more policy file.
func PolicyWidenings(d dirs.Dirs, project, path string) ([]*Untrusted, error) {
	_, widenings, err := merge(d, project, &Flags{entries: []entry{{name: "policy", values: []string{path}}}}, nil)
	return widenings, err
}

// IsPolicy reports whether path is named like a policy file.
func IsPolicy(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return strings.HasSuffix(name, ".json") && !strings.HasSuffix(name, "devcontainer.json")
}
