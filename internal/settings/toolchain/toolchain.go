// Package toolchain reads the versions of tools that a project's files ask for, and writes the script in which mise installs them.
//
// The files come with a clone, or from an agent. mise never sees them, since they can hold commands:
// it is given names and versions alone, and a tool whose installation runs a stranger's code needs trust.
package toolchain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/textfile"
)

// A Tool is one version of one, as mise names them.
type Tool struct {
	Name, Version string
	// Options are mise's.
	Options map[string]string
	// AnyWillDo says that the tool fetches the right version of itself.
	AnyWillDo bool
}

func (t Tool) String() string { return t.Name + "@" + t.Version }

// makersOwn are the tools that mise itself knows how to get from their makers.
var makersOwn = strings.Fields(`node python go rust java ruby bun deno zig dotnet erlang elixir swift
	npm:npm npm:pnpm npm:yarn npm:@yarnpkg/cli-dist`)

// NeedsTrust reports whether installing it runs commands that the project has chosen.
func (t Tool) NeedsTrust() bool {
	for name, value := range t.Options {
		if !slices.Contains([]string{"components", "targets", "profile"}, name) || !regexp.MustCompile(`^[\w.,-]*$`).MatchString(value) {
			return true
		}
	}
	return !slices.Contains(makersOwn, t.Name) || !regexp.MustCompile(`^\w[\w.+-]{0,63}$`).MatchString(t.Version)
}

// A File is one of the project's.
type File struct {
	Path    string
	Content []byte
	Tools   []Tool
	// Err says why it could not be used.
	Err error
}

// Asks lists what trusting the file agrees to.
func (f File) Asks() (asks []string) {
	for _, t := range f.Tools {
		if t.NeedsTrust() && len(t.Options) > 0 {
			asks = append(asks, fmt.Sprintf("install = %q, with %q", t.String(), t.Options))
		} else if t.NeedsTrust() {
			asks = append(asks, "install = "+strconv.Quote(t.String()))
		}
	}
	return asks
}

// Read returns the folder's files that name a tool or are damaged. A later one overrules an earlier.
func Read(folder string) (files []File) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil
	}
	defer root.Close()
	for _, format := range formats {
		f := File{Path: filepath.Join(folder, format.name)}
		var text string
		if f.Content, f.Err = read(root, format.name); errors.Is(f.Err, fs.ErrNotExist) || errors.Is(f.Err, syscall.ENOTDIR) {
			continue
		} else if f.Err == nil {
			text, f.Err = textfile.Decode(f.Content)
		}
		if f.Err == nil {
			f.Tools, f.Err = format.parse(text)
		}
		if f.Tools, err = settle(f.Tools); err != nil {
			f.Err = err
		}
		if f.Err != nil || len(f.Tools) > 0 {
			files = append(files, f)
		}
	}
	return files
}

func read(root *os.Root, name string) ([]byte, error) {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	opened, err := f.Stat()
	for _, format := range formats { // a link might lead to a hidden file, whose text would pass for a version
		if own, missing := root.Lstat(format.name); err == nil && missing == nil && os.SameFile(own, opened) {
			return textfile.ReadOpen(f, 1<<20)
		}
	}
	return nil, errors.New("it is a link to another kind of file; put the version in it")
}

// settle gives each tool one name, whichever file it is from.
func settle(tools []Tool) (settled []Tool, err error) {
	for _, t := range tools {
		switch t.Name = strings.TrimPrefix(t.Name, "core:"); t.Name {
		case "nodejs", "node":
			t.Name, t.Version = "node", strings.NewReplacer("lts/*", "lts", "lts/", "lts-", "node", "latest", "stable", "latest").Replace(strings.TrimPrefix(t.Version, "v"))
		case "golang":
			t.Name = "go"
		case "npm", "pnpm", "yarn":
			if t.Name == "yarn" && t.Version != "1" && !strings.HasPrefix(t.Version, "1.") {
				t.Name = "@yarnpkg/cli-dist"
			}
			t.Name = "npm:" + t.Name
		}
		if !regexp.MustCompile(`^\w[!-~]{0,199}$`).MatchString(t.Name) || !regexp.MustCompile(`^[!-~]{1,200}$`).MatchString(t.Version) || len(settled) == 64 {
			return nil, fmt.Errorf("%.80q is no version of a tool, or there are over 64", t.String())
		}
		if t.Version != "system" {
			settled = append(settled, t)
		}
	}
	return settled, nil
}
