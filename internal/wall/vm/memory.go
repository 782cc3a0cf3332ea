package vm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/jetable/jetable/internal/host/computer"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wall/qemu"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// A machine's saved memory is its devices' state, and its RAM as pages. Up to version 2 that was a
// sparse file, as a template's is. A machine whose RAM could not be read from outside has it in the state.
const (
	memoryDir     = "memory"
	memoryFile    = "memory.json"
	pagesFile     = "pages"
	memoryVersion = 3
)

// memoryHeader says what saved memory can be loaded into.
type memoryHeader struct {
	Version int    `json:"version"`
	Needs   string `json:"needs"`
	// SavedBy stands for the QEMU and the computer. With others, the guest may load and yet not run.
	SavedBy string `json:"saved_by,omitempty"`
	// Template names one that has many of the same pages, if it is still there.
	Template string `json:"template,omitempty"`
}

func needs(accel qemu.Accel) string {
	return fmt.Sprint(accel, " wire ", wire.Version, " share ", fsproto.Version)
}

// monitor changes with what runs the guest's code. An emulated guest is the same on every computer.
func (p Plan) monitor() (string, error) {
	program, err := qemu.Identity(p.Image.Arch)
	if p.Accel != qemu.TCG {
		program += computer.Kind()
	}
	return disk.NameFor(program), err
}

func (p Plan) writeHeader(saved, template string) error {
	monitor, _ := p.monitor() // a QEMU that has been removed is like no other
	return disk.WriteJSON(filepath.Join(saved, memoryFile), memoryHeader{memoryVersion, needs(p.Accel), monitor, template})
}

func readHeader(saved string) (memoryHeader, error) {
	header, err := disk.ReadJSON[memoryHeader](filepath.Join(saved, memoryFile), memoryVersion)
	if header.Version == 1 { // it had all of QEMU's arguments in the accelerator's place
		header.Needs = regexp.MustCompile(`^-nodefaults .* -accel (\w+) .* wire `).ReplaceAllString(header.Needs, "$1 wire ")
	}
	return header, err
}

// IsSaved reports whether the machine in dir will resume with its processes.
func IsSaved(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, memoryDir, memoryFile))
	return err == nil
}

// SameMemory reports whether two machines' folders have the memory of one save.
func SameMemory(a, b string) bool {
	first, err := os.Stat(filepath.Join(a, memoryDir, stateFile))
	second, err2 := os.Stat(filepath.Join(b, memoryDir, stateFile))
	return err == nil && err2 == nil && os.SameFile(first, second)
}

// ForgetMemory removes the saved memory. It must come before the first write to the disk, which the memory would contradict.
func ForgetMemory(dir string) error {
	saved := filepath.Join(dir, memoryDir)
	if err := errors.Join(os.Remove(filepath.Join(saved, memoryFile)), disk.Sync(saved)); err != nil {
		return err
	}
	return os.RemoveAll(saved)
}
