//go:build linux

package bench

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/enclosure"
	"github.com/jetable/jetable/test/fixture/box"
)

// podmanRun is the command that runs `true` on the default image's files, once a light wall has copied them out.
func podmanRun(t *testing.B, b *box.Box) []string {
	base, err := image.Store{Dir: b.Dirs().Images()}.Get(image.DefaultName)
	if err != nil {
		t.Fatal(err)
	}
	return []string{"podman", "run", "--rm", "--network", "none", "--rootfs", enclosure.TreeOf(b.Dirs(), base.ID).Files() + ":O", "true"}
}

// onHost returns a function that runs a peer's command.
func onHost(t *testing.B, b *box.Box, command ...string) func() {
	return func() {
		if r := b.Finish(b.HostCommand(command[0], command[1:]...)); r.Status != 0 {
			t.Fatal(r)
		}
	}
}

func BenchmarkWallStart(t *testing.B) {
	b := box.New(t)
	for _, c := range []struct {
		wall   settings.Wall
		name   string
		peer   []string
		atMost float64
	}{
		{settings.Process, "srt true", []string{srt(), "true"}, 0.25},
		{settings.Container, "podman run", podmanRun(t, b), 1.5},
		{settings.GVisor, "runsc do", []string{"runsc", "--rootless", "--network=none", "--root", filepath.Join(b.Home, "runsc"), "do", "true"}, 1.5},
	} {
		ours := func() { b.Must("run", "--isolation", string(c.wall), "--", "true") }
		theirs := onHost(t, b, c.peer...)
		medians(2, ours, theirs) // copy out the image, and fill the host's caches
		times := medians(15, ours, theirs)
		figure{what: "true behind " + string(c.wall), unit: "s", ours: times[0].Seconds(), peer: c.name, theirs: times[1].Seconds(), atMost: c.atMost}.print()
	}
}

// The source is the C of the Zstandard library, as a Go module carries it. The
// host and the process wall have the host's compiler, and the others the image's.
const zstdModule = "github.com/DataDog/zstd@v1.5.7"

func zstdSource() string { return filepath.Join(box.Store(), "peers/zstd") }

func init() {
	needs = append(needs, func() error {
		const fetch = `test -d "$0" || { cd /; mkdir -p "${0%/*}"; cp -r --no-preserve=mode "$(go mod download -json "$1" | sed -n 's/.*"Dir": "\(.*\)".*/\1/p')" "$0"; }`
		return exec.Command("sh", "-ec", fetch, zstdSource(), zstdModule).Run()
	})
}

func BenchmarkWallCompile(t *testing.B) {
	const compile = `rm -f *.o; ls *.c | xargs -P 2 -n 1 cc -c -w -O0 -DZSTD_DISABLE_ASM; ar rc libzstd.a *.o`
	b := box.New(t)
	b.Host("cp '" + zstdSource() + "'/*.[ch] .")
	bare := medians(3, func() { b.Host(compile) })[0]
	for _, kind := range settings.Walls() {
		t.Run(string(kind), func(t *testing.B) {
			s := b.For(t).Start("--isolation", string(kind))
			inside := medians(1, func() { s.Must(compile) })[0]
			figure{what: "compiling zstd behind " + string(kind), unit: "s", ours: inside.Seconds(), peer: "the bare host", theirs: bare.Seconds()}.print()
		})
	}
}
