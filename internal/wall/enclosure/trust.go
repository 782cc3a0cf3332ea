package enclosure

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jetable/jetable/internal/gateway/ca"
	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/wire"
)

// GuestTrust is where a wall mounts Plan.Trust.
const GuestTrust = wire.EnclosureDir + "/trust"

type trustIndex struct {
	Version int         `json:"version"`
	Links   []wire.File `json:"links"`
}

// trust returns a folder of the certificates that guests trust, and the links to it that they need.
// A machine has them in its template. Making and sending them for each start would double its time.
func trust(d dirs.Dirs) (dir string, links []wire.File, err error) {
	authority, err := ca.LoadOrCreate(d.CA())
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(d.Data, "trust", fmt.Sprintf("%.8x", sha256.Sum256(append(authority.PEM(), authority.HostRootsFingerprint()...))))
	indexPath := filepath.Join(dir, "index.json")
	if index, err := disk.ReadJSON[trustIndex](indexPath, 1); err == nil {
		return dir, index.Links, nil
	}
	for _, file := range authority.GuestFiles() {
		name := filepath.Base(file.Path)
		err = errors.Join(err, disk.WriteFile(filepath.Join(dir, name), file.Data, 0o644))
		links = append(links, wire.File{Path: file.Path, Link: GuestTrust + "/" + name})
	}
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		return "", nil, err
	}
	return dir, links, disk.WriteJSON(indexPath, trustIndex{Version: 1, Links: links})
}
