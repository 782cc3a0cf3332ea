package nofollow

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Attrs are extended attributes by name. ACLs are among them, in the system's own form.
type Attrs map[string][]byte

// Attrs returns the attributes of what is at name, or nil if it has none. With
// an error it returns those that it could read.
func (f *Folder) Attrs(name string) (attrs Attrs, err error) {
	err = f.at("read the attributes of", name, func(dir int, base string) error {
		return withAttrs(dir, base, func(file attrFile) (err error) {
			attrs, err = readAttrs(file)
			return err
		})
	})
	return attrs, err
}

func readAttrs(file attrFile) (attrs Attrs, err error) {
	names, err := file.names()
	for _, name := range names {
		if value, getErr := file.get(name); getErr == nil {
			if attrs == nil {
				attrs = Attrs{}
			}
			attrs[name] = value
		} else if !errors.Is(getErr, errNoAttr) {
			err = also(err, fmt.Errorf("%q: %w", name, getErr))
		}
	}
	return attrs, err
}

// SetAttrs gives name just the attributes in want. It goes on past one that it
// may not change, and names it in the error unless the system assigns it.
//
// Call it after Chown, which drops a file's capabilities, and before Chmod,
// since on Linux an ACL also sets the permissions.
func (f *Folder) SetAttrs(name string, want Attrs) error {
	return f.at("set the attributes of", name, func(dir int, base string) error {
		set := func(acls bool) error {
			return withAttrs(dir, base, func(file attrFile) error { return setAttrs(file, want, acls) })
		}
		err := set(false)
		// Even its owner must be allowed to write a file, to change its attributes.
		var st unix.Stat_t
		if errors.Is(err, unix.EACCES) && unix.Fstatat(dir, base, &st, unix.AT_SYMLINK_NOFOLLOW) == nil {
			if mode := permissions(infoOf(&st).Mode); chmod(dir, base, mode|0o600) == nil {
				err = also(set(false), chmod(dir, base, mode))
			}
		}
		return also(err, set(true))
	})
}

// setAttrs sets either the ACLs, which may take away the right to set more, or all the others.
func setAttrs(file attrFile, want Attrs, acls bool) (failed error) {
	names, err := file.names()
	if err != nil {
		return err
	}
	// Those that go come first, to make room.
	names = slices.DeleteFunc(names, func(name string) bool { _, stays := want[name]; return stays })
	for _, name := range append(names, slices.Sorted(maps.Keys(want))...) {
		if isACL(name) != acls {
			continue
		}
		if value, wanted := want[name]; !wanted {
			err = file.remove(name)
		} else if now, getErr := file.get(name); getErr != nil || !bytes.Equal(now, value) {
			err = file.set(name, value)
		} else {
			continue
		}
		if err != nil && !errors.Is(err, errNoAttr) && !isLabel(name) {
			failed = also(failed, fmt.Errorf("%q: %w", name, err))
		}
	}
	return failed
}

// also joins errors on one line.
func also(first, second error) error {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return fmt.Errorf("%w; %w", first, second)
}

// sized calls read for the size of a value, and then for the value, which may have grown meanwhile.
func sized(read func([]byte) (int, error)) ([]byte, error) {
	for range 100 {
		size, err := read(nil)
		if err != nil || size == 0 {
			return []byte{}, err
		}
		value := make([]byte, size)
		if size, err = read(value); err == nil {
			return value[:size], nil
		} else if !errors.Is(err, unix.ERANGE) {
			return nil, err
		}
	}
	return nil, unix.ERANGE
}

// listed returns the names that list gives. A file system without attributes has none.
func listed(list func([]byte) (int, error)) ([]string, error) {
	names, err := sized(list)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	return strings.FieldsFunc(string(names), func(r rune) bool { return r == 0 }), err
}
