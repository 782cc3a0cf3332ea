package provision

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
)

// findImages returns this computer's images of those names, which must be for arch.
func findImages(d dirs.Dirs, names []string, arch string) (images []image.Image, err error) {
	for _, name := range names {
		if err := image.CheckName(name); err != nil {
			return nil, err
		}
		found, err := image.Store{Dir: d.Images()}.Get(name)
		if err != nil {
			return nil, err
		}
		if found.Arch != arch {
			return nil, fmt.Errorf("the image %s is for %s, and the server is %s; leave it out, and the server builds its own", name, found.Arch, arch)
		}
		images = append(images, found)
	}
	return images, nil
}

// sendImage makes an image the current version of that name on the server, unless it is already.
func (s *session) sendImage(ctx context.Context, name string, i image.Image) error {
	if output, err := s.jetable(ctx, nil, "remote", "receive", "--ask", name, i.ID); err != nil || strings.HasSuffix(output, "present\n") {
		return err
	}
	step := progress.Begin("sending the image " + name)
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(i.Send(io.MultiWriter(w, &counter{step: step}))) }()
	_, err := s.jetable(ctx, r, "remote", "receive", name, i.ID)
	_ = step.End(nil) // its lines explain no failure
	return err
}
