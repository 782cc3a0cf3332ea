package agent

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/wire"
)

var packageImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(import type [^'"]*)?(?:from|import|require)\s*\(?['"]((?:@\w[\w.-]*/)?\w[\w.-]*)['"/]`)
})

// bringPackages brings the installed npm packages that a script imports, and none of the others beside them.
func (c *copier) bringPackages(from source, data []byte) {
	if !isJavaScript(from.name) || !from.own || len(c.moduleFolders(filepath.Dir(from.host))) == 0 {
		return
	}
	for _, match := range packageImport().FindAllSubmatch(data, -1) {
		if len(match[1]) == 0 {
			c.bringPackage(filepath.Dir(from.host), path.Dir(from.name), string(match[2]))
		}
	}
}

// moduleFolders returns the folders in which Node would look, short of the home folder.
func (c *copier) moduleFolders(dir string) (found []string) {
	for home := hostpath.Resolved(c.request.Getenv("HOME")); dir != home && dir != "/"; dir = filepath.Dir(dir) {
		if modules := filepath.Join(dir, "node_modules"); hostpath.IsFolder(modules) {
			found = append(found, modules)
		}
	}
	return found
}

// bringPackage brings the package that code in dir would get, which the guest has in guestDir.
func (c *copier) bringPackage(dir, guestDir, name string) {
	for _, modules := range c.moduleFolders(dir) {
		target, err := filepath.EvalSymlinks(filepath.Join(modules, name))
		if err != nil || !filepath.IsLocal(name) {
			continue
		}
		way, _ := filepath.Rel(dir, filepath.Join(modules, name))
		place := guestPath(path.Join(guestDir, way))
		// A link out of node_modules may lead to any of the user's repositories.
		if _, has := c.files[place]; has || c.visited[place] || !strings.Contains(target, "/node_modules/") || !hostpath.Within(wire.Home, place) {
			return
		}
		if c.visited[place] = true; target != filepath.Join(modules, name) { // as pnpm has it
			_ = c.add(wire.File{Path: place, Link: guestPath(c.nameOf(target))})
			place = guestPath(c.nameOf(target))
		}
		c.copyPackage(target, place)
		return
	}
}

// copyPackage takes what is needed to run a package, and the packages that it depends on.
func (c *copier) copyPackage(dir, place string) {
	data, err := textfile.Read(filepath.Join(dir, "package.json"), maxFileSize)
	if _, has := c.files[path.Join(place, "package.json")]; has || err != nil || c.isShared(dir) {
		return
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch unused := strings.HasSuffix(name, ".map") || strings.HasSuffix(name, ".md") || strings.Contains(name, ".d.") && isJavaScript(name); {
		case err != nil || c.full:
			return err
		case entry.IsDir() && isBulk(name):
			return fs.SkipDir
		case unused || !entry.Type().IsRegular() || c.isPrivate(name):
			return nil
		}
		file := wire.File{Path: path.Join(place, name), Mode: 0o755}
		if file.Data, err = textfile.Read(filepath.Join(dir, name), maxProgramSize); err != nil {
			return err
		}
		return c.add(file)
	})
	if err != nil {
		c.warn(dir, err)
	}
	manifest, _ := formatOf(".json").parse(data)
	for _, kind := range []string{"dependencies", "peerDependencies"} {
		for _, name := range keysOf(tableOf(manifest[kind])) {
			if at(manifest, "peerDependenciesMeta", name, "optional") != true {
				c.bringPackage(dir, place, name)
			}
		}
	}
}

// bringInstalled brings a script that npm has installed, with its package, and returns its path in the guest.
func (c *copier) bringInstalled(from source, script string) string {
	at := strings.LastIndex(script, "/node_modules/") + len("/node_modules/")
	parts := strings.Split(script[at:], "/")
	dir := script[:at] + parts[0]
	if strings.HasPrefix(parts[0], "@") && len(parts) > 1 {
		dir += "/" + parts[1]
	}
	c.copyPackage(dir, guestPath(c.nameOf(dir)))
	if _, came := c.files[guestPath(c.nameOf(script))]; !came {
		return ""
	}
	c.came(c.tilde(dir), "run by "+c.tilde(c.hostPath(from.name)))
	return guestPath(c.nameOf(script))
}
