// Package dirs says where jetable keeps its files.
package dirs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Dirs are jetable's three roots. They may not exist yet.
type Dirs struct {
	// Config holds what the user writes: config.toml, prices, stored secrets.
	Config string `json:"config"`
	// Data holds what is slow to make: images, templates, the CA.
	Data string `json:"data"`
	// State holds what runs leave: sandboxes, receipts, logins, conversations, trust.
	State string `json:"state"`
}

// Find follows XDG, unless JETABLE_HOME names one folder for everything.
func Find() (Dirs, error) {
	if root := os.Getenv("JETABLE_HOME"); root != "" {
		root, err := filepath.Abs(root)
		if err != nil {
			return Dirs{}, fmt.Errorf("JETABLE_HOME: %w", err)
		}
		return Under(root), nil
	}
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) {
		return Dirs{}, errors.New("HOME is not set to an absolute path; set it, or set JETABLE_HOME")
	}
	xdg := func(variable, fallback string) string {
		if dir := os.Getenv(variable); filepath.IsAbs(dir) {
			return filepath.Join(dir, "jetable")
		}
		return filepath.Join(home, fallback, "jetable")
	}
	return Dirs{
		Config: xdg("XDG_CONFIG_HOME", ".config"),
		Data:   xdg("XDG_DATA_HOME", ".local/share"),
		State:  xdg("XDG_STATE_HOME", ".local/state"),
	}, nil
}

// Under returns the folders of a JETABLE_HOME.
func Under(root string) Dirs {
	return Dirs{Config: root, Data: filepath.Join(root, "data"), State: filepath.Join(root, "state")}
}

// Images holds one folder per image.
func (d Dirs) Images() string { return filepath.Join(d.Data, "images") }

// Templates holds the saved machines that sandboxes are restored from.
func (d Dirs) Templates() string { return filepath.Join(d.Data, "templates") }

// Packages is the cache of what package hosts have sent.
func (d Dirs) Packages() string { return filepath.Join(d.State, "packages") }

// CA holds the authority that guests trust for the hosts whose TLS the gateway opens.
func (d Dirs) CA() string { return filepath.Join(d.Data, "ca") }

// Sandboxes holds one folder per sandbox, by name.
func (d Dirs) Sandboxes() string { return filepath.Join(d.State, "sandboxes") }

// Receipts holds one folder per receipt, by id.
func (d Dirs) Receipts() string { return filepath.Join(d.State, "receipts") }
