package meter

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
)

// A pool is a folder with a file for each sandbox that spends from one budget. Each writes only its own.

// joinPool makes a sandbox's file, so that no later write needs room on the disk. A later sandbox of the same name has another.
func joinPool(dir, sandbox string, spent Spent) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(filepath.Join(dir, fmt.Sprint(sandbox, ".", os.Getpid())), os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		err = tell(f, spent)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot share the budget: %w", err)
	}
	return f, nil
}

func tell(f *os.File, spent Spent) error {
	data, _ := binary.Append(nil, binary.NativeEndian, spent)
	_, err := f.WriteAt(data, 0)
	return err
}

// Pooled returns what all the sandboxes of a pool have spent, calls in flight included.
func Pooled(dir string) (total Spent) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var spent Spent
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		_, _ = binary.Decode(data, binary.NativeEndian, &spent) // One that has only just joined has spent nothing.
		total.Tokens, total.USD = total.Tokens+spent.Tokens, total.USD+spent.USD
	}
	return total
}
