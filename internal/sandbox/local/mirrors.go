package local

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/image"
)

// hostMirrors is what the host's npm and pip use unless told otherwise.
type hostMirrors struct {
	Version int `json:"version"`
	// Programs are those that were asked.
	Programs []string      `json:"programs"`
	Mirrors  image.Mirrors `json:"mirrors"`
}

const askPip = `from pip._internal.models.index import PyPI as p; print(p.simple_url, "https://" + p.file_storage_domain)`

// hostImage stands for the host's own system, which the process wall has in place of an image.
func (b Builder) hostImage(ctx context.Context) (image.Image, error) {
	var programs []string
	for _, name := range []string{"npm", "python3"} {
		program, _ := exec.LookPath(name)
		if inShare := slices.ContainsFunc(b.SharedPaths(), func(dir string) bool { return strings.HasPrefix(program, dir+"/") }); inShare {
			program = "" // as in a virtual environment, which an agent may have written
		}
		programs = append(programs, program)
	}
	path := filepath.Join(b.Dirs.Data, "host-mirrors.json")
	known, err := disk.ReadJSON[hostMirrors](path, 1)
	if err == nil && slices.Equal(known.Programs, programs) {
		return image.Image{Mirrors: known.Mirrors}, nil
	}
	ask := func(program string, args ...string) []string {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		command := exec.CommandContext(ctx, program, args...)
		command.Dir, command.Env = "/", []string{"PATH=" + filepath.Dir(program) + ":/usr/local/bin:/usr/bin:/bin", "HOME=" + os.DevNull}
		output, _ := command.Output() // without the program there is nothing to allow for it
		return strings.Fields(string(output))
	}
	mirrors := image.Mirrors{Npm: strings.Join(ask(programs[0], "config", "get", "registry"), ""), Pip: ask(programs[1], "-I", "-c", askPip)}
	if ctx.Err() != nil {
		return image.Image{}, context.Cause(ctx)
	}
	return image.Image{Mirrors: mirrors}, disk.WriteJSON(path, hostMirrors{Version: 1, Programs: programs, Mirrors: mirrors})
}
