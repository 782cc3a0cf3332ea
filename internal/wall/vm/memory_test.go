package vm

import (
	"testing"

	"github.com/jetable/jetable/internal/wall/qemu"
)

func TestEachFormatOfSavedMemoryOpens(t *testing.T) {
	for _, dir := range []string{"testdata/memory-1", "testdata/memory-2", "testdata/memory-3"} {
		if header, err := readHeader(dir); err != nil || header.Needs != needs(qemu.TCG) {
			t.Errorf("%s: %+v, %v", dir, header, err)
		}
	}
}
