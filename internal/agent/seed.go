package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/textfile"
)

// conditions are the values of a Seed's When.
var conditions = []string{"key", "model", "asks", "login", "base", "present"}

// seed merges what jetable has to say into one file.
func (c *copier) seed(s Seed, v vars) error {
	file, present := c.files[guestPath(cmp.Or(s.From, s.Path))]
	if s.When == "present" && !present {
		return nil
	}
	delete(c.files, file.Path)
	file.Path = guestPath(s.Path)
	var err error
	if f := formatOf(s.Path); f != nil {
		file.Data, err = f.merge(s.Drop, []byte(v.fillQuoted(s.Defaults)), file.Data, []byte(v.fillQuoted(s.Content)), []byte(v.fillQuoted(s.Add)))
	} else {
		theirs, err := textfile.Decode(file.Data)
		if err != nil {
			c.warn(c.hostPath(s.Path), err)
		}
		parts := []string{strings.TrimRight(cmp.Or(theirs, v.fill(s.Defaults)), "\n"), v.fill(s.Content), v.fill(s.Add)}
		file.Data = []byte(strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n\n"))
	}
	c.files[file.Path] = file
	return err
}

// merge lays defaults, the user's settings without the dropped keys, content and added over one another.
func (f *format) merge(drop []string, defaults, theirs, content, added []byte) ([]byte, error) {
	merged := document{}
	for i, layer := range [][]byte{defaults, theirs, content, added} {
		if i == 2 {
			for _, key := range drop {
				delete(merged, key)
			}
		}
		d, err := f.parse(layer)
		if err != nil {
			return nil, err
		}
		overlay(merged, d, i == 3)
	}
	return f.encode(merged, theirs)
}

func overlay(base, top document, joinLists bool) {
	for key, value := range top {
		under, isTable := base[key].(document)
		first, isList := base[key].([]any)
		if over, ok := value.(document); ok && isTable {
			overlay(under, over, joinLists)
		} else if rest, ok := value.([]any); ok && isList && joinLists {
			base[key] = append(first, rest...)
		} else {
			base[key] = value
		}
	}
}
