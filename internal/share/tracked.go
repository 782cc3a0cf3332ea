package share

import (
	"bytes"
	"io/fs"
	"path"
	"strings"

	"github.com/jetable/jetable/internal/host/gitfile"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/wire/fsproto"
)

// Git cannot work without the files that it tracks. So a hidden one has a
// stand-in, with the content that the index names. That comes from objects which
// the guest can read anyway, and the host's file is never opened.

// A checkout is a working tree in which the guest has met a hidden file. The keys of its maps are paths in the folder.
type checkout struct {
	folder         *folder
	top            string
	gitDir, common string // as the guest has them
	hashSize       int

	stamp   stamp                    // of the index that was read last
	indexed map[string]gitfile.Entry // its hidden paths
	weight  int64                    // of indexed, in bytes
	files   map[string]*standIn
	dirs    map[string]*standIn
}

const maxCheckouts = 1024

// lookBehindVeil finds what the guest sees at a spot where the host has, or may have, a hidden file.
func (f *folder) lookBehindVeil(at *spot) error {
	at.veiled = at.dir != noDir
	var s *standIn
	if at.mark == unmarked {
		s = f.trackedStandIn(at.path)
	}
	if s != nil && !s.failed && (at.veiled || !s.tracked.Skipped) {
		at.standIn = s
	}
	if at.veiled && (s != nil || !at.isHeld) {
		f.reportHidden(at.path)
	}
	if !at.isHeld && at.standIn == nil && (at.veiled || s != nil && s.failed) {
		return errHidden
	}
	return nil
}

// trackedStandIn returns the stand-in of a hidden path, or nil if git does not track it.
func (f *folder) trackedStandIn(name string) *standIn {
	all := &f.server.standIns
	if all.busy {
		return nil
	}
	all.busy = true
	defer func() { all.busy = false }()
	c := f.checkoutOf(name)
	if c == nil {
		return nil
	}
	s := c.standIn(name)
	if s != nil && s.file == "" && !s.failed {
		s.failed = c.make(s) != nil
	}
	return s
}

// outermostHidden returns the first hidden folder on the way to a path, or "".
func (f *folder) outermostHidden(name string) (outermost string) {
	for dir := path.Dir(name); len(f.Hide) > 0 && f.hides(dir); dir = path.Dir(dir) {
		outermost = dir
	}
	return outermost
}

// inHiddenFolder reports whether a path lies in a hidden folder that the host has.
func (f *folder) inHiddenFolder(name string) bool {
	outermost := f.outermostHidden(name)
	if outermost == "" {
		return false
	}
	at, err := f.find(outermost)
	if err == nil {
		defer at.close()
	}
	return err == nil && at.veiled && at.mark == unmarked
}

// checkoutOf returns the innermost checkout that has a path, or nil.
func (f *folder) checkoutOf(name string) *checkout {
	s := f.server
	for top := name; top != "."; {
		top = path.Dir(top)
		gitDir := f.guestPath(fsproto.Join(top, ".git"))
		if s.visit(gitDir, func(*folder, *spot) error { return nil }) != nil {
			continue
		}
		if pointer, ok := strings.CutPrefix(s.text(gitDir), "gitdir: "); ok {
			gitDir = absolute(f.guestPath(top), pointer)
		}
		c := s.standIns.checkouts[gitDir]
		if c == nil && len(s.standIns.checkouts) < maxCheckouts && len(gitDir) <= fsproto.MaxPath {
			c = &checkout{folder: f, top: top, gitDir: gitDir, files: map[string]*standIn{}}
			s.standIns.checkouts[gitDir] = c
			c.reload(false)
		}
		return c
	}
	return nil
}

func (c *checkout) standIn(name string) *standIn {
	if s := c.dirs[name]; s != nil {
		return s
	}
	return c.files[name]
}

// readFormat finds where the objects are, and how long their names are.
func (c *checkout) readFormat() {
	s := c.folder.server
	c.common, c.hashSize = absolute(c.gitDir, s.text(path.Join(c.gitDir, "commondir"))), gitfile.SHA1
	pathrule.VisitGitConfig([]byte(s.text(path.Join(c.common, "config"))), func(section, _, key, value string) {
		if section == "extensions" && key == "objectformat" && value == "sha256" {
			c.hashSize = gitfile.SHA256
		}
	})
}

func (c *checkout) make(s *standIn) error {
	all := &c.folder.server.standIns
	if s.kind == fs.ModeDir {
		return all.store(s, nil, 0o755)
	}
	data, err := c.blob(s.tracked.Object)
	if err != nil {
		return err
	}
	// Git takes a file of another size than it noted for changed, without reading it.
	if lines := bytes.Count(data, []byte("\n")); int(s.tracked.Size) == len(data)+lines && !bytes.Contains(data, []byte("\r")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	return all.store(s, data, 0o644|s.tracked.Mode&0o111)
}

// blob looks in the repository, and then in those that it borrows from.
func (c *checkout) blob(object string) (data []byte, err error) {
	const maxAlternates = 8
	s, own := c.folder.server, path.Join(c.common, "objects")
	dirs := strings.SplitN(".\n"+s.text(path.Join(own, "info/alternates")), "\n", maxAlternates)
	for _, dir := range dirs {
		if data, err = gitfile.Blob(guestDir{s, absolute(own, dir)}, object); err == nil {
			break
		}
	}
	return data, err
}
