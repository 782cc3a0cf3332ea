package vercel

import (
	"archive/tar"
	"errors"
	"io"
	"path"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/wire"
)

// resolve returns where name leads from dir, which is itself taken from the working folder.
func resolve(dir, name string) string {
	at := inside.WorkDir
	for _, step := range []string{dir, name} {
		if path.IsAbs(step) {
			at = "/"
		}
		at = path.Join(at, step)
	}
	return at
}

type place struct{ Path, Cwd string }

func (p place) op(verb wire.FileVerb) wire.FileOp {
	return wire.FileOp{Verb: verb, User: inside.User, Path: resolve(p.Cwd, p.Path)}
}

func (c *call) makeDir(guest inside.Guest, p place) error {
	if _, err := guest.Entry(c.ctx, p.op(wire.FileMakeDir)); service.KindOf(err) != service.Conflict {
		return err
	}
	return nil
}

func makeDir(c *call, p place) error {
	_, guest, err := c.running()
	if err != nil {
		return err
	}
	return answer(c, struct{}{}, c.makeDir(guest, p))
}

func read(c *call, p place) error {
	_, guest, err := c.running()
	if err != nil {
		return err
	}
	return guest.Download(c.w, c.r, p.op(wire.FileRead))
}

// write passes on the files of a gzipped tar archive. No path in it is ever one of the host's.
func write(c *call) error {
	_, guest, err := c.running()
	if err != nil {
		return err
	}
	body, err := inside.Upload(c.w, c.r, c.Limits.Upload, true)
	if err != nil {
		return err
	}
	archive, room := tar.NewReader(body), c.Limits.Upload
	for range inside.MaxFiles + 1 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return answer(c, struct{}{}, nil)
		}
		if err != nil {
			return inside.BadBody(err)
		}
		p := place{header.Name, c.r.Header.Get("X-Cwd")}
		switch room -= max(header.Size, 0); { // a folder's may be negative
		case room < 0: // a sparse file is larger than its part of the archive
			err = service.TooLarge.Errorf("the files are over this server's limit of %d bytes", c.Limits.Upload)
		case header.Typeflag == tar.TypeDir:
			err = c.makeDir(guest, p)
		case header.Typeflag == tar.TypeReg:
			op := p.op(wire.FileWrite)
			op.Mode = uint32(header.Mode & 0o777)
			_, err = guest.Write(c.ctx, op, archive)
		default:
			err = service.Invalid.Errorf("%.200q is neither a file nor a folder", header.Name)
		}
		if err != nil {
			return err
		}
	}
	return service.TooLarge.Errorf("an upload takes %d files at most", inside.MaxFiles)
}
