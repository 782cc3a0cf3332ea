//go:build linux

package guest

import (
	"io"
	"os"
	"strconv"

	"github.com/jetable/jetable/internal/guest/confine"
	"github.com/jetable/jetable/internal/guest/export"
)

// exportDisk writes the files of the disk whose layers follow the standard descriptors.
func exportDisk(count string) error {
	n, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	var layers []io.ReaderAt
	for i := range n {
		layers = append(layers, os.NewFile(uintptr(3+i), "layer "+strconv.Itoa(i)))
	}
	if err := confine.ToDescriptors(); err != nil {
		return err
	}
	return export.Archive(os.Stdout, layers)
}
