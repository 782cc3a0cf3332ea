package provision

import (
	"fmt"
	"slices"
	"strings"
)

// needed returns the packages that a server must have. Behind gVisor too, QEMU installs agents in images.
func needed(arch string, harden bool) []string {
	qemu := "qemu-system-x86"
	if arch == "arm64" {
		qemu = "qemu-system-arm"
	}
	packages := append(strings.Fields("ca-certificates dbus mmdebstrap nftables runsc uidmap"), qemu)
	if harden {
		packages = append(packages, "unattended-upgrades")
	}
	return packages
}

// A plan is what one setup will do to one server.
type plan struct {
	Setup
	facts    facts
	packages []string // that are missing
	programs programs
	keys     []string
	keyNames []string
}

// newPlan refuses what cannot work. It leaves the programs to be found.
func newPlan(s Setup, f facts) (p plan, err error) {
	r := s.Remote
	if err := f.checkSystem(); err != nil {
		return p, err
	}
	if f.has("account") && f.one("account") != r.Account {
		return p, fmt.Errorf("jetable already has the account %s on this server; give --account %[1]s", f.one("account"))
	}
	if f.has("taken") {
		return p, fmt.Errorf("the server has a user or a home folder named %s, which jetable did not make; choose another name with --account", r.Account)
	}
	p = plan{Setup: s, facts: f}
	p.packages = slices.DeleteFunc(needed(f.one("arch"), s.Harden), func(name string) bool { return slices.Contains(f["installed"], name) })
	if p.keys, p.keyNames = usableKeys(r.Keys); len(p.keys) == 0 {
		p.keys, p.keyNames = usableKeys(f["key"])
	}
	if len(p.keys) == 0 {
		return p, fmt.Errorf("%s has no key in ~/.ssh/authorized_keys that %s could take too; add yours with `ssh-copy-id`, or give --key ~/.ssh/id_ed25519.pub", f.one("user"), r.Account)
	}
	if _, err := ParsePort(f.one("ssh")); s.Harden && err != nil {
		return p, fmt.Errorf("%s is not reached through OpenSSH's server, so it cannot be hardened safely; leave out --harden", r.Name)
	}
	return p, nil
}

func (p plan) String() string {
	r, f := p.Remote, p.facts
	var text strings.Builder
	fmt.Fprintf(&text, "The plan for %s (%s on %s, as %s):\n", r.Name, f.one("system"), f.one("arch"), f.one("user"))
	item := func(format string, args ...any) { fmt.Fprintf(&text, "  - "+format+"\n", args...) }
	if len(p.packages) > 0 {
		item("install %s", strings.Join(p.packages, ", "))
	}
	if p.programs.stamp != f.one("stamp") {
		item("put jetable in %s", libDir)
	}
	verb := "make"
	if f.has("exists") {
		verb = "keep"
	}
	item("%s the account %s: no password, no sudo, a private folder ~/work, and processes that outlive a logout", verb, r.Account)
	item("let these keys, and no others, log in to it:\n      %s", strings.Join(p.keyNames, "\n      "))
	item("allow it only DNS and the TCP ports %s, from now and at each boot", list(r.Ports))
	if f.has("kvm") {
		item("add it to the group kvm")
	}
	if f.has("apparmor") {
		item("let jetable, and no other program, make user namespaces, by an AppArmor profile")
	}
	item("choose the wall, and prove the separation")
	for _, name := range p.Images {
		item("send the image %s", name)
	}
	if p.Harden {
		for _, line := range p.hardening() {
			item("%s", line)
		}
	}
	return text.String()
}
