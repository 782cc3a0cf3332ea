package image

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/child"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image/debian"
	"github.com/jetable/jetable/internal/image/rootfs"
)

const suite = debian.Suite

// systemPackages are in every built image, and toolPackages in all but a minimal one.
var (
	systemPackages = strings.Fields(`systemd kmod passwd sudo`)
	toolPackages   = strings.Fields(`
		systemd-sysv dbus procps iproute2 netbase tzdata less nano file rsync openssh-sftp-server
		ca-certificates curl git openssh-client ripgrep jq unzip xz-utils ncurses-term kitty-terminfo
		python3 python3-pip python3-venv nodejs npm gcc g++ make libc6-dev pkgconf`)
	// laterTools have joined toolPackages since the first release. Add to these, so that older images get the package too.
	laterTools = []string{"git-lfs", "python-is-python3", "vim", "gh"}
)

// MissingTools returns the packages that have joined the usual tools since the image was built.
// There are none for an image that jetable did not build.
func (i Image) MissingTools() []string {
	if i.Digest != "" || i.Foreign != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(laterTools), func(tool string) bool { return slices.Contains(i.Tools, tool) })
}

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
	return slices.Concat(systemPackages, toolPackages, laterTools, c.Packages)
}

func (c Contents) String() string {
	system := "Debian " + suite
	if c.Minimal {
		system = "minimal " + system
	}
	return strings.Join(append([]string{system}, c.Packages...), ", ")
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
		image := Image{Arch: runtime.GOARCH, Layers: 1, Dir: dir, Note: contents.String(), Tools: laterTools}
		return image, bootstrap(ctx, &image, contents, step)
	})
	return image, step.End(err)
}

// Mmdebstrap returns the command that writes a Debian system to its standard
// output as a tar file, from this computer's mirror. Hooks are mmdebstrap's customize hooks.
// Call done when it has ended.
func Mmdebstrap(ctx context.Context, output io.Writer, packages []string, hooks ...string) (command *exec.Cmd, done func(), err error) {
	keys, err := aptKeys()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot hand Debian's keys to mmdebstrap: %w", err)
	}
	apt := readHostApt(ctx)
	args := []string{
		"--mode=unshare", "--variant=minbase", "--format=tar", "--verbose", "--include=" + strings.Join(packages, ","),
		"--keyring=" + keys, "--skip=check/signed-by", // which would prefer the host's own keyring, however old
	}
	args = append(args, speedHooks...)
	for _, hook := range hooks {
		args = append(args, "--customize-hook="+hook)
	}
	for _, option := range apt.options {
		args = append(args, "--aptopt="+option)
	}
	command = buildCommand(ctx, output, "mmdebstrap", slices.Concat(args, []string{suite, "-"}, apt.sources)...)
	command.Env = slices.Concat(command.Env, apt.env, hookEnv(packages))
	return command, func() { _ = os.RemoveAll(keys) }, nil
}

func bootstrap(ctx context.Context, image *Image, contents Contents, output io.Writer) error {
	f, err := os.OpenFile(diskPath(image.Dir, 0), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	tree := rootfs.New(f)
	builder, done, err := Mmdebstrap(ctx, output, append([]string{"linux-image-cloud-" + image.Arch}, contents.packages()...), `chroot "$1" sh -ec "$JETABLE_CUSTOMIZE"`)
	if err != nil {
		return err
	}
	defer done()
	builder.Env = append(builder.Env, "JETABLE_CUSTOMIZE="+customize)
	if dir, ok := scratchInMemory(); ok && len(contents.Packages) == 0 { // others may be of any size
		builder.Env = append(builder.Env, "TMPDIR="+dir)
	}
	defer syncMeanwhile(f)()
	if err := applyOutput(builder, tree); err != nil {
		return fmt.Errorf("cannot build the image: %w", err)
	}
	tree.Empty("/dev") // each wall brings its own
	if err := copyKernel(tree, *image); err != nil {
		return err
	}
	image.Mirrors = readMirrors(tree)
	image.Size, err = tree.Finish()
	return err
}

// syncMeanwhile has the drive take f as it is written, so that little is left to wait for at the end.
func syncMeanwhile(f *os.File) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for ctx.Err() == nil && f.Sync() == nil {
			time.Sleep(time.Second / 2)
		}
	}()
	return stop
}

// applyOutput runs mmdebstrap, and puts the tar file that it writes on the tree.
func applyOutput(builder *exec.Cmd, tree *rootfs.Tree) error {
	var full fullDisk
	if builder.Stdout = nil; builder.Stderr != nil {
		builder.Stderr = io.MultiWriter(builder.Stderr, &full)
	}
	archive, err := builder.StdoutPipe()
	if err == nil {
		err = child.Start(builder, syscall.SIGTERM)
	}
	if err != nil {
		return err
	}
	if err = tree.Apply(bufio.NewReaderSize(archive, 64<<10)); err == nil {
		_, err = io.Copy(io.Discard, archive) // tar's padding
	}
	_ = archive.Close()
	// Whichever end fails, the other fails with it. An archive that is cut short is mmdebstrap's doing.
	switch failed := builder.Wait(); {
	case failed != nil && full.seen.Load():
		return fmt.Errorf("%s is full, and the build needs 2 GB there; make room, or name another folder in TMPDIR", scratchOf(builder))
	case failed != nil && (err == nil || errors.Is(err, io.ErrUnexpectedEOF)):
		return fmt.Errorf("mmdebstrap failed (%w); check the network and apt's mirror, then run jetable again, or build without it: `jetable image build --from %s`", failed, DebianImage())
	case err != nil:
		return fmt.Errorf("making the disk failed: %w", err)
	}
	return nil
}

// buildCommand passes on only the variables that a download needs, since packages' scripts see them.
func buildCommand(ctx context.Context, output io.Writer, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Stdout, command.Stderr = "/", output, output
	command.Env = []string{"PATH=" + buildPath(), "LC_ALL=C.UTF-8", "TMPDIR=" + scratchDir()}
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy"} {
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
