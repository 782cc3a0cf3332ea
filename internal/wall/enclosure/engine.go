package enclosure

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Tag names a container engine's copy of the tree.
func (t Tree) Tag() string { return "jetable-files:" + filepath.Base(t.Dir) }

func (t Tree) importMark() string { return filepath.Join(t.Dir, "imported") }

// Importer returns the engine that has a copy, if one has.
func (t Tree) Importer() string {
	engine, _ := os.ReadFile(t.importMark())
	return string(engine)
}

// ForgetImport is for a copy that may have been removed.
func (t Tree) ForgetImport() { _ = os.Remove(t.importMark()) }

// Import makes the tree an image of the engine's.
func (t Tree) Import(ctx context.Context, engine string) error {
	if exec.CommandContext(ctx, engine, "image", "inspect", t.Tag()).Run() != nil {
		archive, packer := io.Pipe()
		defer archive.Close()
		go func() { packer.CloseWithError(t.pack(packer)) }()
		command := exec.CommandContext(ctx, engine, "import", "-", t.Tag())
		command.Stdin = archive
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s cannot import the image: %w; see that `%[1]s info` works for you\n%[3]s", filepath.Base(engine), err, output)
		}
	}
	return os.WriteFile(t.importMark(), []byte(engine), 0o600)
}
