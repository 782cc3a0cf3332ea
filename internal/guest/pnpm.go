//go:build linux

package guest

import "github.com/jetable/jetable/internal/wire"

// pnpmSettings keep pnpm's store in the home folder. Finding the project on another file system, it would
// otherwise make one in the project. Version 11 reads the second file. A variable would have npm warn at each run.
func pnpmSettings() []wire.File {
	const dir, store = wire.Home + "/.config/pnpm/", wire.Home + "/.local/share/pnpm/store\n"
	return missing([]wire.File{
		{Path: dir + "rc", Data: []byte("store-dir=" + store)},
		{Path: dir + "config.yaml", Data: []byte("storeDir: " + store)},
	})
}
