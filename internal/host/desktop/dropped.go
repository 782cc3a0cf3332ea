package desktop

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/jetable/jetable/internal/host/hostpath"
)

// maxDropped is how many files one drop may have.
const maxDropped = 20

// Dropped returns the files that a paste names, if it is nothing but their paths, in any terminal's spelling.
func Dropped(text string) []string {
	text = strings.TrimSpace(text)
	words, _ := shellquote.Split(text)
	for _, paths := range [][]string{{text}, strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }), words} {
		for i, word := range paths {
			if address, err := url.Parse(word); err == nil && address.Scheme == "file" {
				paths[i] = address.Path
			}
		}
		if len(paths) > 0 && len(paths) <= maxDropped && !slices.ContainsFunc(paths, func(path string) bool { return !isUsersFile(path) }) {
			return paths
		}
	}
	return nil
}

// isUsersFile leaves out the paths that the guest has its own of, which is then the one that is meant.
func isUsersFile(path string) bool {
	info, err := os.Stat(path)
	systems := strings.Fields("/bin /boot /dev /etc /lib /lib64 /proc /sbin /sys /usr /var/log /var/lib")
	return filepath.IsAbs(path) && err == nil && info.Mode().IsRegular() &&
		!slices.ContainsFunc(systems, func(dir string) bool { return hostpath.Within(dir, filepath.Clean(path)) })
}
