package gitfile

import (
	"bytes"
	"encoding/hex"
	"io/fs"
	"strconv"
	"strings"
	"time"
)

// Limits on all that a Graph does, since the guest can write a history without end.
const (
	patience = 30 * time.Second
	maxKept  = 256 << 20
)

// clockSkew is how much older than its ancestor a commit may say it is, in seconds.
const clockSkew = 24 * 60 * 60

// A Graph answers questions about the commits in a folder of objects. Their names are in hex.
type Graph struct {
	objects fs.FS
	spent   time.Duration
	kept    map[string][]byte
	size    int
}

// NewGraph reads nothing yet.
func NewGraph(objects fs.FS) *Graph { return &Graph{objects: objects, kept: map[string][]byte{}} }

func (g *Graph) read(spelled string, want kind) ([]byte, error) {
	if data, ok := g.kept[want.word+spelled]; ok {
		return data, nil
	} else if !IsName(spelled) || g.spent > patience || g.size > maxKept {
		return nil, errMalformed
	}
	name, _ := hex.DecodeString(spelled)
	start := time.Now()
	data, err := read(g.objects, string(name), want)
	if g.spent += time.Since(start); err == nil && want != blobKind {
		g.kept[want.word+spelled], g.size = data, g.size+len(data)
	}
	return data, err
}

type commit struct {
	tree    string
	parents []string
	date    int64
}

func (g *Graph) commit(name string) (c commit, err error) {
	data, err := g.read(name, commitKind)
	header, _, _ := bytes.Cut(data, []byte("\n\n"))
	for line := range strings.SplitSeq(string(header), "\n") {
		switch key, value, _ := strings.Cut(line, " "); {
		case key == "tree" && c.tree == "":
			c.tree = value
		case key == "parent" && c.date == 0: // Git takes none that comes later.
			c.parents = append(c.parents, value)
		default:
			if words := strings.Fields(value); key == "committer" && len(words) > 1 {
				c.date, _ = strconv.ParseInt(words[len(words)-2], 10, 64)
			}
			c.date = max(c.date, 1)
		}
	}
	return c, err
}

// Contains reports whether a commit is known to be tip or one of its ancestors.
func (g *Graph) Contains(tip, name string) bool {
	sought, _ := g.commit(name)
	seen := map[string]bool{}
	for queue := []string{tip}; len(queue) > 0; queue = queue[1:] {
		if at := queue[0]; at == name {
			return true
		} else if !seen[at] {
			seen[at] = true
			if c, _ := g.commit(at); c.date >= sought.date-clockSkew {
				queue = append(queue, c.parents...)
			}
		}
	}
	return false
}

// Entry returns the mode and the object's name that a commit has at a path, or "" if it has nothing there.
func (g *Graph) Entry(name, path string) (string, error) {
	c, err := g.commit(name)
	mode, object := "40000", c.tree
	for part := range strings.SplitSeq(path, "/") {
		if err != nil || mode != "40000" {
			return "", err
		}
		mode, object, err = g.child(object, part)
	}
	return strings.TrimSpace(mode + " " + object), err
}

// Blob returns a blob.
func (g *Graph) Blob(name string) ([]byte, error) {
	return g.read(name, blobKind)
}

func (g *Graph) child(tree, name string) (mode, object string, err error) {
	data, err := g.read(tree, treeKind)
	start := time.Now()
	defer func() { g.spent += time.Since(start) }()
	for size := len(tree) / 2; err == nil && len(data) > 0; data = data[size:] {
		var head []byte
		if head, data, _ = bytes.Cut(data, []byte{0}); len(data) < size || g.spent > patience {
			return "", "", errMalformed
		}
		if mode, found, _ := bytes.Cut(head, []byte(" ")); string(found) == name {
			return string(mode), hex.EncodeToString(data[:size]), nil
		}
	}
	return "", "", err
}
