package agent

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
)

// copyPlugins takes the plugins that are installed, from a folder laid out as Claude Code's is.
// Their marketplaces hold many more, and the cache older versions.
func (c *copier) copyPlugins() {
	dir := c.agent.Plugins
	if dir == "" {
		return
	}
	known, from, _ := c.read(path.Join(dir, "known_marketplaces.json")) // copying them reports any fault
	installed, list, _ := c.read(path.Join(dir, "installed_plugins.json"))
	user, _, _ := c.read(path.Join(path.Dir(dir), "settings.json"))
	wanted := document{}
	overlay(wanted, tableOf(user["enabledPlugins"]), false)
	overlay(wanted, tableOf(installed["plugins"]), false)
	for _, id := range keysOf(wanted) {
		if at(user, "enabledPlugins", id) == false {
			c.leave("the plugin "+id, "it is switched off")
			continue
		}
		name, market, _ := strings.Cut(id, "@")
		places := []string{c.hostPath(path.Join(dir, "cache", path.Clean("/"+market), path.Clean("/"+name)))}
		if installs := append(listOf(wanted[id]), wanted[id]); at(installs[0], "installPath") != nil {
			places = nil
			for _, install := range installs {
				if project := textOf(at(install, "projectPath")); project == "" || project == c.request.Settings.Project {
					places = append(places, textOf(at(install, "installPath")))
				}
			}
		}
		for _, place := range places {
			c.bringTree(list, place, place, "the plugin "+id)
		}
		root := textOf(at(known, market, "installLocation"))
		if !hostpath.IsFolder(root) {
			root = c.hostPath(path.Join(dir, "marketplaces", path.Clean("/"+market)))
		}
		if len(places) > 0 {
			c.copyListing(from, root, name, id)
		}
	}
}

// copyListing takes a marketplace's list, and its own copy of one plugin, without which that does not load.
func (c *copier) copyListing(from source, root, name, id string) {
	const listing = ".claude-plugin/marketplace.json"
	if !c.bringTree(from, root, filepath.Join(root, listing), "the list that has "+id) {
		return
	}
	data, _ := textfile.Read(filepath.Join(root, listing), maxFileSize)
	market, _ := formatOf(listing).parse(data)
	for _, plugin := range listOf(market["plugins"]) {
		if inside := textOf(at(plugin, "source")); at(plugin, "name") == name && inside != "" {
			if !strings.HasPrefix(inside, ".") {
				inside = path.Join(textOf(at(market, "metadata", "pluginRoot")), inside)
			}
			c.bringTree(from, root, filepath.Join(root, inside), "the plugin "+id)
		}
	}
}

// bringTree copies a file or folder of root, which is a stranger's work: nothing in it leads out of it.
func (c *copier) bringTree(from source, root, host, why string) (came bool) {
	within := hostpath.Resolved(root)
	if _, err := os.Lstat(host); err != nil || !filepath.IsAbs(root) || c.isShared(root) || !hostpath.Within(within, hostpath.Resolved(host)) {
		return false
	}
	if !c.isOwnFolder(root) {
		if !from.own || hostpath.Within(root, c.request.Getenv("HOME")) {
			return false
		}
		c.moves = append(c.moves, [2]string{root, guestPath(c.nameOf(root))})
	}
	return c.copyWhole(hostpath.Resolved(host), c.nameOf(host), within, 1, why)
}
