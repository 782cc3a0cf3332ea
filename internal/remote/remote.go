// Package remote runs sandboxes on a server. It keeps the list of servers, and reaches them
// through the user's own ssh, so that the user's configuration, jump hosts and known hosts apply.
//
// A sandbox there is a task: it has a copy of the folders, and this side keeps a copy of its
// receipt, in which all that it changed is held until `jetable apply`.
//
// The server is distrusted as a guest is. A connection forwards no agent, display or port. The
// server gets only what this side chose to send, it cannot name a secret, a port or a file for
// this side to hand over, and what it sends back is checked here against this side's own path rules.
package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/settings"
)

const formatVersion = 1

// ErrNotFound means that no remote has that name.
var ErrNotFound = errors.New("no such remote")

// A Remote is a server that `jetable remote setup` has prepared.
type Remote struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Host is what ssh is given, without a user: a name, an address or an alias.
	Host string `json:"host"`
	// Options are more arguments for ssh, such as -p 2222.
	Options []string `json:"ssh_options,omitempty"`
	// Admin is the user who can become root. If it is empty, ssh chooses.
	Admin string `json:"admin,omitempty"`
	// Account is the user who runs sandboxes.
	Account string `json:"account"`
	// Program is the path of jetable on the server, and Release its version when it was put there.
	Program string `json:"program"`
	Release string `json:"release,omitempty"`
	// Wall is the strongest fast one that the server has. It is empty until a setup has finished.
	Wall settings.Wall `json:"wall,omitempty"`
	// System and Arch describe the server, as "Debian GNU/Linux 13 (trixie)" and "amd64".
	System string `json:"system,omitempty"`
	Arch   string `json:"arch,omitempty"`
	// Ports are the TCP ports that the account may connect to.
	Ports []int `json:"ports,omitempty"`
	// Keys are the public ones that log in as the account, if not the admin's.
	Keys []string `json:"keys,omitempty"`
	// Inbound are the ports, beside SSH's, that hardening leaves open.
	Inbound  []string  `json:"inbound,omitempty"`
	Hardened bool      `json:"hardened,omitempty"`
	SetUp    time.Time `json:"set_up,omitzero"`
}

// CheckName refuses what cannot be a remote's name.
func CheckName(name string) error {
	if name == "local" {
		return errors.New(`"local" stands for this computer; give the remote another name`)
	}
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`).MatchString(name) {
		return fmt.Errorf("%.80q cannot name a remote; use up to 64 small letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

func folder(d dirs.Dirs) string { return filepath.Join(d.Config, "remotes") }

func recordPath(d dirs.Dirs, name string) string { return filepath.Join(folder(d), name+".json") }

// Load returns the remote of this name, in any letter case. Its Name is set even if it cannot be read.
func Load(d dirs.Dirs, name string) (Remote, error) {
	name = strings.ToLower(name)
	if err := CheckName(name); err != nil {
		return Remote{}, err
	}
	r, err := disk.ReadJSON[Remote](recordPath(d, name), formatVersion)
	if r.Name = name; errors.Is(err, fs.ErrNotExist) {
		return r, fmt.Errorf("%w: %s; `jetable remote ls` lists them, and `jetable remote setup %[2]s USER@HOST` adds it", ErrNotFound, name)
	}
	return r, err
}

// List returns the remotes that can be read, by name, and the faults of the others.
func List(d dirs.Dirs) (all []Remote, faults error) {
	entries, _ := os.ReadDir(folder(d))
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok || CheckName(name) != nil {
			continue
		}
		if r, err := Load(d, name); err != nil {
			faults = errors.Join(faults, err)
		} else {
			all = append(all, r)
		}
	}
	return all, faults
}

// Save stores the remote under its name.
func (r Remote) Save(d dirs.Dirs) error {
	if err := CheckName(r.Name); err != nil {
		return err
	}
	r.Version = formatVersion
	return disk.WriteJSON(recordPath(d, r.Name), r)
}

// Forget removes the remote from the list. The server is not touched.
func (r Remote) Forget(d dirs.Dirs) error { return os.Remove(recordPath(d, r.Name)) }
