// Package gvisor is the wall that runs an image on gVisor's kernel.
package gvisor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/distro"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wall/enclosure"
	"github.com/jetable/jetable/internal/wire"
)

// runscState is in the shim's own folder. The path is short, or a newer runsc would put its
// socket in the host's /tmp, and it still leads there when the sandbox's folder has been removed.
const runscState = "/proc/1/cwd/state"

// Driver is the gVisor wall.
type Driver struct{}

// Check implements driver.Driver.
func (Driver) Check(r driver.Request) (string, error) {
	program, err := enclosure.Find(r.Settings.Isolation, distro.Runsc, "runsc")
	return program, cmp.Or(err, enclosure.CheckDevice("/dev/fuse", "fuse"))
}

// Plan implements driver.Driver. Commands are root of a kernel of their own, as in a machine.
func (d Driver) Plan(ctx context.Context, r driver.Request) (driver.Plan, error) {
	return enclosure.Pack(enclosure.NewPlan(ctx, d, r, 0, 0))
}

// Start implements driver.Driver.
func (Driver) Start(_ context.Context, plan driver.Plan, dir string) (*driver.Running, error) {
	return enclosure.Start(plan, func(s *enclosure.Sandbox, p enclosure.Plan) error { return launch(s, p, dir) })
}

// Try implements driver.Trier.
func (d Driver) Try(ctx context.Context, r driver.Request) error { return enclosure.Try(ctx, d, r) }

// launch starts the guest program twice: as a shim, which mounts the
// share in namespaces of its own and runs runsc there, and inside gVisor.
func launch(s *enclosure.Sandbox, plan enclosure.Plan, dir string) error {
	private := filepath.Join(dir, "shim")
	bundle, err := json.Marshal(bundleOf(plan, filepath.Join(private, wire.ShimShare)))
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "config.json"), bundle, 0o600)); err != nil {
		return err
	}
	command := exec.Command(plan.Guest, wire.RoleShim, private, plan.Program,
		"--rootless", "--network=none", "--ignore-cgroups", "--overlay2=root:memory", "--root", runscState,
		"run", "--bundle", dir, "sandbox")
	command.SysProcAttr = ownNamespaces()
	s.Remedy, s.Fileless = shimRemedy(), true
	return s.RunWithStreams(command)
}

// shimRemedy names jetable, since its supervisor makes the shim's namespaces.
func shimRemedy() string {
	self, _ := os.Executable()
	return enclosure.NamespaceRemedy("jetable", self)
}

// The part of an OCI runtime's config.json that runsc needs.
type (
	bundle struct {
		Version string        `json:"ociVersion"`
		Process bundleProcess `json:"process"`
		Root    bundleRoot    `json:"root"`
		Mounts  []bundleMount `json:"mounts"`
	}
	bundleProcess struct {
		Args         []string            `json:"args"`
		Dir          string              `json:"cwd"`
		Capabilities map[string][]string `json:"capabilities"`
	}
	bundleRoot struct {
		Path string `json:"path"`
	}
	bundleMount struct {
		Source      string   `json:"source"`
		Destination string   `json:"destination"`
		Type        string   `json:"type"`
		Options     []string `json:"options,omitempty"`
	}
)

func bundleOf(p enclosure.Plan, share string) bundle {
	// These hold in gVisor's kernel, and mean nothing to the host's.
	root := strings.Fields(`CAP_CHOWN CAP_DAC_OVERRIDE CAP_DAC_READ_SEARCH CAP_FOWNER CAP_FSETID CAP_KILL CAP_SETGID CAP_SETUID CAP_SETPCAP
		CAP_NET_BIND_SERVICE CAP_NET_ADMIN CAP_SYS_CHROOT CAP_SYS_PTRACE CAP_SYS_ADMIN CAP_SYS_RESOURCE CAP_MKNOD CAP_AUDIT_WRITE CAP_SETFCAP`)
	return bundle{
		Version: "1.0.2",
		Process: bundleProcess{
			Args: append([]string{wire.EnclosureProgram}, p.Args(wire.Enclosure{GVisor: true})...), Dir: "/",
			Capabilities: map[string][]string{"bounding": root, "effective": root, "permitted": root, "inheritable": root},
		},
		Root: bundleRoot{Path: p.Tree.Files()},
		Mounts: []bundleMount{
			{Source: p.Guest, Destination: wire.EnclosureProgram, Type: "bind", Options: []string{"ro"}},
			{Source: p.Trust, Destination: enclosure.GuestTrust, Type: "bind", Options: []string{"ro"}},
			{Source: share, Destination: wire.EnclosureShare, Type: "bind"},
		},
	}
}
