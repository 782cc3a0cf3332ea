package agent

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/gateway/login"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
)

// loginFolder is where the guest sees the folder that holds the agent's login.
const loginFolder = "/var/lib/jetable/login"

// SharedLogin returns the login that `jetable login` makes. It is zero for an agent that has none.
func (d *Definition) SharedLogin(in dirs.Dirs) login.Shared {
	if d.Login == "" {
		return login.Shared{}
	}
	return login.Shared{Path: d.signedPath(in, d.Login), Refresh: d.Refresh}
}

// signedPath returns where a sign-in leaves what the guest has at name.
func (d *Definition) signedPath(in dirs.Dirs, name string) string {
	return filepath.Join(in.State, "logins", d.Name, path.Base(name))
}

// signed returns a part of a file that a sign-in has left, or nil.
func (d *Definition) signed(in dirs.Dirs, r reference) any {
	name, keys := r.split(nil)
	data, err := login.Read(d.signedPath(in, name))
	if err != nil || formatOf(name) == nil {
		return nil
	}
	file, _ := formatOf(name).parse(data)
	return at(file, keys...)
}

// SignedKey returns the API key that a sign-in has left for k, if it has, and the name by which Renew knows it.
func (d *Definition) SignedKey(in dirs.Dirs, k Key) (value, from string) {
	return textOf(d.signed(in, k.Signed)), d.secretName(string(k.Signed))
}

// SignsIn reports whether the agent's arguments are those that sign in or out.
func (d *Definition) SignsIn(args []string) bool {
	return d.Login != "" && slices.ContainsFunc([]string{d.SignIn, d.SignOut}, func(text string) bool {
		return text != "" && strings.HasPrefix(strings.Join(args, " ")+" ", text+" ")
	})
}

// SignInHelp says how to give the agent a key or a login.
func (d *Definition) SignInHelp() string {
	help := fmt.Sprintf("%s has no key and no login; set %s, or store it with `jetable secret set %[2]s`", d.Title, d.Keys[0].Variable)
	if d.Login != "" {
		help += fmt.Sprintf(", or sign in once with `jetable login %s`; the model's host takes no sign-in that is made inside", d.Name)
	}
	return help
}

// Ready reports whether the agent needs no key, has one among the guest's variables, or has a login.
func (d *Definition) Ready(in dirs.Dirs, variables []string) bool {
	patterns := slices.Clone(d.OtherKeys)
	for _, key := range d.Keys {
		patterns = append(patterns, cmp.Or(key.As, key.Variable))
	}
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		for _, pattern := range patterns {
			if matches, _ := path.Match(pattern, name); matches {
				return true
			}
		}
	}
	return len(d.Keys) == 0 || d.SharedLogin(in).Exists()
}

// Subscribed reports whether `jetable login` has signed in to a subscription.
func (d *Definition) Subscribed(in dirs.Dirs) bool {
	return len(d.Subscription) > 0 && d.signed(in, d.Subscription[0]) != nil
}

// Unasked reports whether the user has a subscription on the host, and has never said that this key is to be billed instead.
func (d *Definition) Unasked(r Request, key string) bool {
	c := newCopier(d, r)
	native := func(part reference) any {
		name, keys := part.split(nil)
		file, _, _ := c.read(name)
		return at(file, keys...)
	}
	if !slices.ContainsFunc(d.Subscription, func(part reference) bool { return native(part) != nil }) {
		return false
	}
	_, unknown := os.Lstat(d.consentPath(r.Dirs, key))
	return unknown != nil && !slices.Contains(textsOf(native(d.ApprovedKeys)), keyTail(key))
}

// Consent records that the key is to be billed, whatever the host is signed in to.
func (d *Definition) Consent(in dirs.Dirs, key string) error {
	return disk.WriteFile(d.consentPath(in, key), nil, 0o600)
}

func (d *Definition) consentPath(in dirs.Dirs, key string) string {
	return filepath.Join(in.State, "billed", fmt.Sprintf("%s-%.16x", d.Name, sha256.Sum256([]byte(key))))
}

// keyTail is how Claude Code remembers a key.
func keyTail(key string) string { return key[max(0, len(key)-20):] }

// Base returns the address that the user has put in the place of a key's host, or "".
func (d *Definition) Base(r Request, k Key) string {
	name, keys := k.BaseIn.split(nil)
	if file, from, _ := newCopier(d, r).read(name); from.own && textOf(at(file, append(keys, k.Base)...)) != "" {
		return textOf(at(file, append(keys, k.Base)...))
	} else if k.Base == "" {
		return ""
	}
	return strings.TrimSpace(r.Getenv(k.Base))
}
