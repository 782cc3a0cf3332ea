// Package people reads the guest's account files. They are read anew each time, since commands edit them.
package people

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

// A Person is an account.
type Person struct {
	Name, Home string
	UID, GID   int
}

// entries yields the id and the fields of each entry that has at least n.
func entries(path string, n int) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		data, _ := os.ReadFile(path)
		for line := range strings.Lines(string(data)) {
			fields := strings.Split(strings.TrimSpace(line), ":")
			if len(fields) < n {
				continue
			}
			if id, err := strconv.ParseUint(fields[2], 10, 32); err == nil && !yield(int(id), fields) {
				return
			}
		}
	}
}

// Find returns the account of that name.
func Find(name string) (Person, error) {
	for uid, fields := range entries("/etc/passwd", 6) {
		if gid, err := strconv.Atoi(fields[3]); err == nil && fields[0] == name {
			return Person{Name: name, Home: fields[5], UID: uid, GID: gid}, nil
		}
	}
	return Person{}, wire.Refuse(wire.NoUser, "the sandbox has no user "+strconv.Quote(name))
}

// Lookup reads USER[:GROUP] as an image gives it: by names, or by numbers that need no entry.
func Lookup(text string) (who Person, err error) {
	user, group, _ := strings.Cut(text, ":")
	if uid, notNumber := strconv.Atoi(user); notNumber != nil {
		if who, err = Find(user); err != nil {
			return who, err
		}
	} else if who, err = Find(ReadNames("/etc/passwd").Of(uint32(uid))); err != nil {
		who = Person{Home: "/", UID: uid}
	}
	if gid, err := strconv.Atoi(group); err == nil {
		who.GID = gid
	}
	for gid, fields := range entries("/etc/group", 3) {
		if fields[0] == group {
			who.GID = gid
		}
	}
	return who, nil
}

// Groups returns the groups that list any of the names.
func Groups(names ...string) (ids []uint32) {
	for id, fields := range entries("/etc/group", 4) {
		if slices.ContainsFunc(strings.Split(fields[3], ","), func(member string) bool { return slices.Contains(names, member) }) {
			ids = append(ids, uint32(id))
		}
	}
	return ids
}

// Names maps the ids of /etc/passwd or /etc/group to their first names.
type Names map[uint32]string

// ReadNames reads such a file.
func ReadNames(path string) Names {
	names := Names{}
	for id, fields := range entries(path, 3) {
		if _, ok := names[uint32(id)]; !ok {
			names[uint32(id)] = fields[0]
		}
	}
	return names
}

// Of returns the name of id, or its digits.
func (n Names) Of(id uint32) string {
	if name, ok := n[id]; ok {
		return name
	}
	return strconv.FormatUint(uint64(id), 10)
}

// Resolve makes absolute a path that starts at the person's home, with or without "~/".
func (p Person) Resolve(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(p.Home, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.Home, path)
}
