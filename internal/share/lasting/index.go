package lasting

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/disk"
)

const indexHeader = "jetable guest-only 1\n"

// An index lists a tree. Each record is FOLDER//NAME/DATA, where FOLDER is a guest's absolute path and DATA names
// a file of the store. They are sorted, so a folder's lie together, and a start builds no table however many there are.
type index []string

func recordOf(name, data string) string { return path.Dir(name) + "//" + path.Base(name) + "/" + data }

func pathOf(record string) string { return path.Dir(record) }

func dataOf(record string) string { return path.Base(record) }

func readIndex(file string) (index, error) {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 { // as a power cut may leave it
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	records, ok := strings.CutPrefix(string(text), indexHeader)
	if !ok {
		return nil, fmt.Errorf("%s is damaged, or a newer jetable's; upgrade, or run `jetable gc --all`", file)
	}
	all := strings.Split(records, "\x00")
	return all[:len(all)-1], nil
}

func (x index) write(file string) error {
	slices.Sort(x)
	text := []byte(indexHeader)
	for _, record := range x {
		text = append(append(text, record...), 0)
	}
	return disk.WriteFile(file, text, 0o600)
}

// after yields the rest of each record that starts with prefix.
func (x index) after(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		first, _ := slices.BinarySearch(x, prefix)
		for _, record := range x[first:] {
			if rest, ok := strings.CutPrefix(record, prefix); !ok || !yield(rest) {
				return
			}
		}
	}
}
