package vm

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// writeInitramfs packs the guest program, as /init, and the image's drivers.
func writeInitramfs(path string, plan Plan) error {
	if plan.PC != nil {
		return nil // it boots by itself
	}
	var archive []byte
	inode := 0
	add := func(name string, mode int, data []byte) { // cpio's "newc" format
		pad := func() { archive = append(archive, make([]byte, -len(archive)&3)...) }
		inode++
		archive = append(archive, "070701"...)
		for _, field := range []int{inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0} {
			archive = fmt.Appendf(archive, "%08x", field)
		}
		archive = append(archive, name+"\x00"...)
		pad()
		archive = append(archive, data...)
		pad()
	}

	program, err := os.ReadFile(plan.Guest)
	if err != nil {
		return err
	}
	add("init", syscall.S_IFREG|0o755, program)
	add("modules", syscall.S_IFDIR|0o755, nil)
	modules, err := os.ReadDir(plan.Image.Modules())
	if err != nil {
		return err
	}
	for _, module := range modules {
		data, err := os.ReadFile(filepath.Join(plan.Image.Modules(), module.Name()))
		if err != nil {
			return err
		}
		add("modules/"+module.Name(), syscall.S_IFREG|0o644, data)
	}
	add("TRAILER!!!", 0, nil)
	return os.WriteFile(path, archive, 0o600)
}
