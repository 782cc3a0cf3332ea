// Package image keeps images: clean machine states that sandboxes are copies of.
//
// An image is a folder that never changes once it has its name:
//
//	images/ID/image.json
//	images/ID/kernel, modules/*   what boots it
//	images/ID/modules.zip         all of that kernel's modules, for images that borrow it
//	images/ID/disk.0              a raw ext4 file system
//	images/ID/disk.1 ...          qcow2 overlays, each on the one before
//	images/names/NAME.json        the IDs that a name has stood for
//
// An image made from another has hard links to that one's files, so each folder
// is whole and can be removed alone. The host never mounts a disk.
package image

import (
	"path/filepath"
	"strconv"
	"time"
)

const formatVersion = 1

// DefaultName is the image that is built on first use.
const DefaultName = "default"

// An Image describes one folder of the store.
type Image struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	// Parent is the ID of the image that this one was made from, if any.
	Parent string `json:"parent,omitempty"`
	// Note says how it was made.
	Note string `json:"note,omitempty"`
	Arch string `json:"arch"`
	// Layers counts the disk files.
	Layers int `json:"layers"`
	// Size is that of the file system, in bytes. A sandbox's disk cannot be smaller.
	Size int64 `json:"size"`
	// Env is given to every command.
	Env     []string `json:"env,omitempty"`
	Mirrors Mirrors  `json:"mirrors"`
	// Digest is that of the OCI image that it began as, if any.
	Digest string `json:"digest,omitempty"`
	// DevContainer is that image's label devcontainer.metadata.
	DevContainer string `json:"devcontainer,omitempty"`
	// Project is the folder that it was derived for, if it is for only one.
	Project string `json:"project,omitempty"`
	// Agent is the script that installed an agent, if that is what made it from its parent.
	Agent string `json:"agent,omitempty"`
	// Tools names those of the later tools that it was given, or was built to do without.
	Tools []string `json:"tools,omitempty"`
	// Foreign is set for an imported disk.
	Foreign *Foreign `json:"foreign,omitempty"`

	// Dir is where it was found.
	Dir string `json:"dir,omitempty"`
}

// Mirrors are the addresses that the image's package managers use unless told otherwise.
type Mirrors struct {
	Apt []string `json:"apt,omitempty"`
	Npm string   `json:"npm,omitempty"`
	Pip []string `json:"pip,omitempty"`
}

// Kernel is the path of the kernel.
func (i Image) Kernel() string { return filepath.Join(i.Dir, "kernel") }

// Modules is the folder of the drivers that are needed to reach the disk. Their names sort in loading order.
func (i Image) Modules() string { return filepath.Join(i.Dir, "modules") }

func (i Image) allModules() string { return filepath.Join(i.Dir, "modules.zip") }

// Disks are the paths of the layers, lowest first.
func (i Image) Disks() []string {
	paths := make([]string, i.Layers)
	for n := range paths {
		paths[n] = diskPath(i.Dir, n)
	}
	return paths
}

func diskPath(dir string, layer int) string { return filepath.Join(dir, "disk."+strconv.Itoa(layer)) }
