package share

import (
	"errors"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// refuseShortName fails if the host finds a file by this name and does not list it so.
// Windows drives, FAT and SMB know .env as ENV~1 too, which no rule could tell from the name.
func (p place) refuseShortName() error {
	const longest = len("FILENA~1.EXT")
	name := strings.TrimRight(p.name, ". ")
	if p.dir == noDir || !strings.Contains(strings.TrimRight(name, "~"), "~") || utf8.RuneCountInString(name) > longest {
		return nil
	}
	if _, err := p.stat(); errors.Is(err, unix.ENOENT) {
		return nil
	}
	fd, err := place{p.dir, "."}.openDir()
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), ".")
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err == nil && !slices.Contains(names, p.name) {
		return errHidden
	}
	return err
}
