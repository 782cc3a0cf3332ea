//go:build linux

package fileop

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/answer"
	"github.com/jetable/jetable/internal/guest/people"
	"github.com/jetable/jetable/internal/wire"
)

// metadataPrefix marks the extended attributes that hold a file's metadata, as programs written for E2B expect.
const metadataPrefix = "user.e2b."

type describer struct{ users, groups people.Names }

func newDescriber() describer {
	return describer{people.ReadNames("/etc/passwd"), people.ReadNames("/etc/group")}
}

func (d describer) describe(path string) (*wire.Entry, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	entry := d.entry(path, info)
	if info.Mode()&fs.ModeSymlink == 0 {
		return entry, nil
	}
	if target, err := os.Stat(path); err == nil {
		entry.TargetMode = new(uint32(target.Mode()))
	}
	if entry.Target, err = filepath.EvalSymlinks(path); err != nil {
		entry.Target, _ = os.Readlink(path)
	}
	return entry, nil
}

func (d describer) entry(path string, info fs.FileInfo) *wire.Entry {
	system := info.Sys().(*syscall.Stat_t)
	entry := &wire.Entry{
		Path: path, Mode: uint32(info.Mode()), Size: info.Size(),
		Owner: d.users.Of(system.Uid), Group: d.groups.Of(system.Gid), Metadata: map[string]string{},
	}
	if at := info.ModTime().UTC(); at.Year() > 0 && at.Year() < 10000 { // JSON has no others
		entry.Modified = at
	}
	for _, key := range metadataKeys(path) {
		entry.Metadata[key] = fetch(func(value []byte) (int, error) { return unix.Getxattr(path, metadataPrefix+key, value) })
	}
	return entry
}

// fetch asks for a size, and then for that much.
func fetch(call func([]byte) (int, error)) string {
	n, err := call(nil)
	if err != nil || n == 0 {
		return ""
	}
	data := make([]byte, n)
	if n, err = call(data); err != nil {
		return ""
	}
	return string(data[:n])
}

func metadataKeys(path string) (keys []string) {
	for name := range strings.SplitSeq(fetch(func(names []byte) (int, error) { return unix.Listxattr(path, names) }), "\x00") {
		if key, ok := strings.CutPrefix(name, metadataPrefix); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

func setMetadata(path string, metadata map[string]string) error {
	for _, key := range metadataKeys(path) {
		_ = unix.Removexattr(path, metadataPrefix+key)
	}
	for key, value := range metadata {
		if err := unix.Setxattr(path, metadataPrefix+key, []byte(value), 0); err != nil {
			return answer.Sort(fmt.Errorf("the file system of %s does not take this metadata: %w", path, err))
		}
	}
	return nil
}
