// Package view works out which of the host's files are shown by a wall that has no image.
package view

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/wall/driver"
	"github.com/jetable/jetable/internal/wire"
)

// system holds the folders of the host's programs, and what those read to size themselves.
var system = []string{
	"/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
	"/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew", "/sys/devices/system/cpu",
}

// tools are the folders in a home where tool chains are installed. None is one
// where its tool keeps credentials: hence .cargo/bin, and not .cargo.
var tools = []string{
	"bin", ".local/bin", ".local/lib", ".local/pipx/venvs", ".local/share/pipx/venvs", ".local/share/uv/python", ".local/share/uv/tools",
	".local/share/mise/installs", ".local/share/fnm", ".local/share/claude/versions", ".claude/local", ".opencode/bin",
	".cargo/bin", ".rustup", "go/bin", "sdk", ".nvm/versions", ".npm-global/bin", ".npm-global/lib", ".volta", ".bun/bin", ".bun/install/global",
	".deno/bin", ".pyenv", ".rbenv", ".asdf", ".sdkman/candidates", ".ghcup", ".nix-profile",
}

// toolHomes tell a tool where it is, since the sandbox's home is another.
var toolHomes = [][2]string{
	{"RUSTUP_HOME", ".rustup"}, {"PYENV_ROOT", ".pyenv"}, {"RBENV_ROOT", ".rbenv"}, {"VOLTA_HOME", ".volta"}, {"ASDF_DATA_DIR", ".asdf"},
}

// Scratch holds the folders that are writable, and private to the sandbox.
var Scratch = []string{"/tmp", "/var/tmp", "/dev/shm", wire.Home}

// A View is what the process wall shows of the host.
type View struct {
	// Mounts has each folder before what is in it.
	Mounts []Mount `json:"mounts"`
	// Env lets commands find the tools.
	Env []string `json:"env"`
}

// A Mount shows a path read-only, unless it is a Link or has Hide.
type Mount struct {
	Path string `json:"path"`
	Link string `json:"link,omitempty"`
	Hide string `json:"hide,omitempty"`
}

// What a Mount hides.
const (
	HideFolder = "folder"
	HideFile   = "file"
)

// host describes the user's side.
type host struct {
	Getenv func(string) string
	// Readable and Unreadable are the paths that the user lists. The nearer one to a file decides, and Readable a tie.
	Readable, Unreadable []string
	// Private are never shown, and Shared come through the share alone.
	Private, Shared []string
	// Sockets are the unix sockets that something on the host listens on.
	Sockets []string
}

// Of shows the system, the known tool folders and what the user lists.
func Of(r driver.Request) (View, error) {
	return newView(host{
		Getenv: os.Getenv, Readable: r.Settings.Readable, Unreadable: r.Settings.Unreadable, Shared: r.Shared,
		Private: []string{r.Dirs.Config, r.Dirs.Data, r.Dirs.State}, Sockets: listeningSockets(),
	})
}

func newView(h host) (View, error) {
	var v View
	home := h.Getenv("HOME")
	for _, path := range system {
		v.show(path)
	}
	v.hide(home) // where it is under one of those
	for _, name := range tools {
		if path := filepath.Join(home, name); filepath.IsAbs(home) && !inAny(h.Shared, path) && !hostpath.Within(hostpath.Resolved(path), hostpath.Resolved(home)) {
			v.show(path)
		}
	}
	for _, path := range h.Unreadable {
		v.Mounts = slices.DeleteFunc(v.Mounts, func(m Mount) bool {
			return hostpath.Within(path, m.Path) || hostpath.Within(hostpath.Resolved(path), m.Path)
		})
		v.hide(path)
	}
	for _, path := range slices.Sorted(slices.Values(h.Readable)) {
		if inAny(h.Shared, path) { // a link there is of the sandbox's making
			continue
		}
		if err := checkReadable(path, h.Private); err != nil {
			return v, fmt.Errorf("cannot make %s readable: %w", path, err)
		}
		v.show(path)
		for _, inner := range h.Unreadable {
			if outer := hostpath.Resolved(path); hostpath.Within(outer, hostpath.Resolved(inner)) && outer != hostpath.Resolved(inner) {
				v.hide(inner)
			}
		}
	}
	// A read-only mount does not keep anyone from connecting to a socket.
	for _, path := range slices.Concat(h.Private, h.Sockets) {
		v.hide(path)
	}
	slices.SortStableFunc(v.Mounts, func(a, b Mount) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	v.setEnv(h.Getenv)
	return v, nil
}

func checkReadable(path string, private []string) error {
	target, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil:
		return fmt.Errorf("%w; give a path that exists", fs.ErrNotExist)
	case slices.ContainsFunc(private, func(dir string) bool { return hostpath.Within(hostpath.Resolved(dir), target) }):
		return errors.New("it holds jetable's own files; give another")
	case inAny([]string{"/proc", "/sys", "/dev", "/run"}, target):
		return errors.New("the host's processes, devices and sockets are there; give a path with files")
	case slices.ContainsFunc(append(Scratch, "/var/lib/jetable"), func(dir string) bool { return hostpath.Within(target, dir) }):
		return errors.New("the sandbox has a folder of its own there; give a path further down")
	}
	return nil
}

// show mounts a path under its real name alone, so that what covers a part of it cannot be walked round.
func (v *View) show(path string) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	if !v.Shows(target) {
		v.Mounts = append(v.Mounts, Mount{Path: target})
	}
	if !v.Shows(path) {
		v.Mounts = append(v.Mounts, Mount{Path: path, Link: target})
	}
}

func (v *View) hide(path string) {
	if path = hostpath.Resolved(path); !v.Shows(path) {
		return
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		v.Mounts = append(v.Mounts, Mount{Path: path, Hide: HideFolder})
	} else if err == nil {
		v.Mounts = append(v.Mounts, Mount{Path: path, Hide: HideFile})
	}
}

// Shows reports whether the sandbox has the host's path under that name.
func (v View) Shows(path string) bool {
	var nearest Mount
	for _, m := range v.Mounts {
		if hostpath.Within(m.Path, path) && len(m.Path) >= len(nearest.Path) {
			nearest = m
		}
	}
	return nearest.Path != "" && nearest.Hide == ""
}

func (v *View) setEnv(getenv func(string) string) {
	var path []string
	for _, dir := range slices.Concat(filepath.SplitList(getenv("PATH")), []string{"/usr/local/bin", "/usr/bin", "/bin"}) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if !v.Shows(dir) {
			dir = hostpath.Resolved(dir)
		}
		if v.Shows(dir) && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	v.Env = []string{"PATH=" + strings.Join(append(path, wire.Home+"/.local/bin"), ":"), "npm_config_prefix=" + wire.Home + "/.local"}
	for _, tool := range append(toolHomes, [2]string{"JAVA_HOME"}, [2]string{"GOROOT"}) {
		dir := getenv(tool[0])
		if dir == "" && tool[1] != "" {
			dir = filepath.Join(getenv("HOME"), tool[1])
		}
		if v.Shows(dir) {
			v.Env = append(v.Env, tool[0]+"="+dir)
		}
	}
}

// listeningSockets returns the paths of the host's unix sockets.
func listeningSockets() (paths []string) {
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if _, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			paths = append(paths, "/"+name)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func inAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return hostpath.Within(dir, path) })
}
