package launch

import (
	"os"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/gateway/preset"
	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/wire"
)

// packages follows the user's package managers, or else those of base, or else those of the default image.
func (r Request) packages(base image.Image) preset.Packages {
	mirrors := preset.Image{Apt: base.Mirrors.Apt, Pip: base.Mirrors.Pip, Foreign: base.Digest != "", Shared: r.SharedPaths()}
	npm := base.Mirrors.Npm
	if npm == "" && base.ID != "" {
		own, _ := r.Store().Get(image.DefaultName)
		npm = own.Mirrors.Npm
	}
	if npm != "" {
		mirrors.NPM = []string{npm}
	}
	return preset.Resolve(mirrors, os.Getenv)
}

// mirrorPrefix starts the name of a mirror's token.
const mirrorPrefix = "mirror "

// mirrorSecrets brokers the tokens of the user's mirrors. They open no host.
func mirrorSecrets(p preset.Packages) (secrets []gateway.Secret) {
	for _, t := range p.Tokens {
		secrets = append(secrets, gateway.Secret{
			Name: mirrorPrefix + t.Place, Hosts: []string{"GET " + t.Place, "POST " + t.Place + "/-/npm/v1/security"},
			Field: "Authorization", Scheme: t.Scheme, Placeholder: gateway.Placeholder(""), Value: t.Value,
		})
	}
	return secrets
}

// RenewMirrors puts today's tokens in the place of those that a kept sandbox was started with.
func RenewMirrors(secrets []gateway.Secret) (others, mirrors []gateway.Secret) {
	others = slices.DeleteFunc(slices.Clone(secrets), func(s gateway.Secret) bool { return strings.HasPrefix(s.Name, mirrorPrefix) })
	if len(others) == len(secrets) {
		return others, nil
	}
	return others, slices.DeleteFunc(mirrorSecrets(preset.Resolve(preset.Image{}, os.Getenv)), func(today gateway.Secret) bool {
		return !slices.ContainsFunc(secrets, func(s gateway.Secret) bool { return s.Name == today.Name })
	})
}

// trustFiles are for containers in the guest, and for the systems that keep their authorities elsewhere than Debian.
func trustFiles(p preset.Packages, base image.Image) (files []wire.File) {
	if base.ID != "" {
		files = append(files, wire.File{Path: wire.ContainerEnv, Data: []byte(strings.Join(slices.Concat(ca.GuestEnv(), p.Env), "\n"))})
	}
	if base.Digest != "" {
		files = append(files, ca.GuestLinks()...)
	}
	return files
}
