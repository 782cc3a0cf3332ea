package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image/debian"
)

const suite = debian.Suite

// systemPackages are in every built image, and toolPackages in all but a minimal one.
var (
	systemPackages = strings.Fields(`systemd kmod passwd sudo`)
	toolPackages   = strings.Fields(`
		systemd-sysv dbus procps iproute2 netbase tzdata less nano file rsync openssh-sftp-server
		ca-certificates curl git openssh-client ripgrep jq unzip xz-utils ncurses-term kitty-terminfo
		python3 python3-pip python3-venv nodejs npm gcc g++ make libc6-dev pkgconf`)
)

// Contents say what to build an image with.
type Contents struct {
	// Minimal leaves out the tools.
	Minimal bool
	// Packages are Debian's, beside the usual ones.
	Packages []string
}

func (c Contents) packages() []string {
	if c.Minimal {
		return slices.Concat(systemPackages, c.Packages)
	}
	return slices.Concat(systemPackages, toolPackages, c.Packages)
}

func (c Contents) String() string {
	system := "Debian " + suite
	if c.Minimal {
		system = "minimal " + system
	}
	return strings.Join(append([]string{system}, c.Packages...), ", ")
}

// dpkgOptions leave out what a machine with no reader, and jetable's own initramfs, does not need.
var dpkgOptions = []string{
	"force-unsafe-io",
	"path-exclude=/etc/kernel/postinst.d/*",
	"path-exclude=/usr/share/man/man*/*", "path-exclude=/usr/share/locale/*",
	"path-exclude=/usr/share/doc/*", "path-include=/usr/share/doc/*/copyright",
}

// CheckPackages refuses what apt would take for anything but a package.
func CheckPackages(packages []string) error {
	valid := regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+(:[a-z0-9]+)?(=[A-Za-z0-9+.:~-]+)?$`)
	for _, name := range packages {
		if !valid.MatchString(name) {
			return fmt.Errorf("%q is not the name of a Debian package; give one such as postgresql", name)
		}
	}
	return nil
}

// Bootstrap adds an image that mmdebstrap builds. The name is only for the user to read.
func (s Store) Bootstrap(ctx context.Context, name string, contents Contents) (Image, error) {
	if err := errors.Join(CheckBuildTools()...); err != nil {
		return Image{}, fmt.Errorf("cannot build the image: %w\nWithout root, `jetable image build --from %s` builds it more slowly", err, DebianImage())
	}
	step := progress.Begin("building the image " + name + ", which takes a minute or two")
	image, err := s.Add(NewID(), func(dir string) (Image, error) {
		image := Image{Arch: runtime.GOARCH, Layers: 1, Dir: dir, Note: contents.String()}
		return image, bootstrap(ctx, &image, contents.packages(), step)
	})
	return image, step.End(err)
}

// pack unpacks a tar file from its input into $1, and makes a file system of it
// in $2. It runs under fakeroot, which keeps the owners without root.
const pack = `set -e
mkdir "$1"
tar -C "$1" -xp --numeric-owner --exclude='./dev/*'
echo "making the disk"
# Setting a mode again has fakeroot keep it, and open the real file to its owner.
find "$1" ! -type l ! -perm -600 -exec chmod u+ {} +
size=$(( $(du -sm "$1" | cut -f1) * 5 / 4 + 200 ))
mke2fs -q -t ext4 -b 4096 -m 0 -J size=64 -E lazy_itable_init=1,lazy_journal_init=1 -d "$1" "$2" "${size}M"
`

// Mmdebstrap returns the command that writes a Debian system to its standard
// output as a tar file, from this computer's mirror. Hooks are mmdebstrap's customize hooks.
func Mmdebstrap(ctx context.Context, output io.Writer, packages []string, hooks ...string) *exec.Cmd {
	apt := readHostApt(ctx)
	args := []string{"--mode=unshare", "--variant=minbase", "--format=tar", "--verbose", "--include=" + strings.Join(packages, ",")}
	for _, hook := range hooks {
		args = append(args, "--customize-hook="+hook)
	}
	for _, option := range dpkgOptions {
		args = append(args, "--dpkgopt="+option)
	}
	for _, option := range apt.options {
		args = append(args, "--aptopt="+option)
	}
	command := buildCommand(ctx, output, "mmdebstrap", slices.Concat(args, []string{suite, "-"}, apt.sources)...)
	command.Env = append(command.Env, apt.env...)
	return command
}

func bootstrap(ctx context.Context, image *Image, packages []string, output io.Writer) error {
	tree := filepath.Join(image.Dir, "tree")
	builder := Mmdebstrap(ctx, output, append([]string{"linux-image-cloud-" + image.Arch}, packages...), `chroot "$1" sh -ec "$JETABLE_CUSTOMIZE"`)
	builder.Env = append(builder.Env, "JETABLE_CUSTOMIZE="+customize)
	packer := buildCommand(ctx, output, "fakeroot", "sh", "-c", pack, "pack", tree, diskPath(image.Dir, 0))
	if err := runPipeline(builder, packer); err != nil {
		return fmt.Errorf("cannot build the image: %w; check the network and apt's mirror, then run jetable again", err)
	}

	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := copyKernel(root.FS(), *image); err != nil {
		return err
	}
	image.Mirrors = readMirrors(root.FS())
	info, err := os.Stat(diskPath(image.Dir, 0))
	if err != nil {
		return err
	}
	image.Size = info.Size()
	return os.RemoveAll(tree)
}

// buildCommand passes on only the variables that a download needs, since packages' scripts see them.
func buildCommand(ctx context.Context, output io.Writer, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Stdout, command.Stderr = "/", output, output
	command.Env = []string{"PATH=" + buildPath(), "LC_ALL=C.UTF-8"}
	for _, name := range []string{"TMPDIR", "http_proxy", "https_proxy", "no_proxy"} {
		for _, spelling := range []string{strings.ToUpper(name), name} {
			if value := os.Getenv(spelling); value != "" {
				command.Env = append(command.Env, name+"="+value)
			}
		}
	}
	// mmdebstrap cleans up after itself when its whole group is interrupted.
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGINT) }
	return command
}

func runPipeline(first, second *exec.Cmd) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	first.Stdout, second.Stdin = w, r
	err = child.Start(second, syscall.SIGTERM)
	_ = r.Close()
	if err != nil {
		_ = w.Close()
		return err
	}
	err = child.Start(first, syscall.SIGTERM)
	_ = w.Close()
	if err == nil {
		err = first.Wait()
	}
	if secondErr := second.Wait(); err == nil && secondErr != nil {
		return fmt.Errorf("making the disk failed (%w)", secondErr)
	}
	if err != nil {
		return fmt.Errorf("mmdebstrap failed (%w)", err)
	}
	return nil
}
