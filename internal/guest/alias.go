//go:build linux

package guest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/internal/guest/people"
	"github.com/jetable/jetable/internal/wire"
)

// person returns who is to run a command.
func (d *daemon) person(e wire.Exec) (who people.Person, err error) {
	account := d.user()
	switch {
	case e.Root:
		who = people.Person{Name: "root", Home: "/root"}
	case e.User == "":
		return people.Person{Name: wire.User, Home: wire.Home, UID: account.uid, GID: account.gid}, nil
	default:
		if who, err = people.Find(e.User); err != nil {
			return who, err
		}
	}
	if d.confined() && (who.Name == "root" || who.UID != account.uid) {
		return who, wire.Refuse(wire.Denied, "nothing runs as "+who.Name+" behind this wall; use --isolation vm or gvisor")
	}
	return who, nil
}

// groupsOf gives an alias the groups of the user, too.
func (d *daemon) groupsOf(who people.Person) []uint32 {
	switch who.UID {
	case d.user().uid:
		return people.Groups(who.Name, wire.User)
	case 0:
		return nil
	}
	return people.Groups(who.Name)
}

// addAlias can be run again. With hostFiles, the system is about to become read-only.
func (a account) addAlias(alias *wire.Alias, hostFiles bool) error {
	if alias == nil {
		return nil
	}
	err := errors.Join(
		setEntry("/etc/passwd", fmt.Sprintf("%s:x:%d:%d::%s:%s", alias.Name, a.uid, a.gid, alias.Home, a.shell), 0o644),
		setEntry("/etc/group", fmt.Sprintf("%s:x:%d:", alias.Name, a.gid), 0o644),
	)
	if !hostFiles {
		rights := strings.ReplaceAll(sudoers, wire.User, alias.Name)
		err = errors.Join(err,
			setEntry("/etc/shadow", alias.Name+":*:20000:0:99999:7:::", 0o600),
			a.write(wire.File{Path: "/etc/sudoers.d/" + alias.Name, Data: []byte(rights), Mode: 0o440}),
		)
	}
	for _, dir := range append([]string{alias.Home}, alias.Dirs...) {
		err = errors.Join(err, a.provide(dir, dir == alias.Home, hostFiles))
	}
	return err
}

// provide makes a folder that is the user's. One that came with the image changes hands, with all that it holds.
func (a account) provide(dir string, home, hostFiles bool) error {
	var had unix.Stat_t
	absent := unix.Stat(dir, &had) != nil
	if !absent && !hostFiles && int(had.Uid) == a.uid {
		return nil
	}
	if hostFiles {
		if err := makeRoomFor([]wire.File{{Path: dir, Dir: true}}); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if hostFiles {
		if err := mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
			return err
		}
	}
	if home && absent {
		_ = os.CopyFS(dir, os.DirFS("/etc/skel")) // not every image has one
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Lchown(path, a.uid, a.gid))
	})
}
