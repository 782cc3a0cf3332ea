package provision

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/host/version"
	"github.com/jetable/jetable/internal/wall/guestbin"
)

const (
	module      = "github.com/jetable/jetable"
	mainPackage = module + "/cmd/jetable"
)

// programs are the jetable and the guest program that a server is to have.
type programs struct {
	jetable, guest string
	// stamp tells them from any others.
	stamp string
}

// findPrograms takes the jetable that the user named, or else this one if the
// server can run it, or else this release built for the server.
func findPrograms(ctx context.Context, dataDir, named, arch string) (p programs, err error) {
	self, _ := os.Executable()
	switch {
	case named != "":
		p.jetable, err = named, checkProgram(named, arch)
	case checkProgram(self, arch) == nil:
		p.jetable = self
	default:
		p.jetable, err = crossBuild(ctx, dataDir, version.String(), arch)
	}
	if err != nil {
		return p, err
	}
	if p.guest, _ = guestbin.Beside(named, arch); named == "" || p.guest == "" {
		if p.guest, err = guestbin.Find(ctx, dataDir, arch); err != nil {
			return p, err
		}
	}
	sum := sha256.New()
	for _, path := range []string{p.jetable, p.guest} {
		fingerprint, err := guestbin.Fingerprint(path)
		if err != nil {
			return p, fmt.Errorf("cannot read %s: %w", path, err)
		}
		fmt.Fprintln(sum, fingerprint)
	}
	p.stamp = fmt.Sprintf("%.16x", sum.Sum(nil))
	return p, nil
}

// checkProgram refuses a file that is not jetable, for Linux on arch.
func checkProgram(path, arch string) error {
	info, err := buildinfo.ReadFile(path)
	if os.IsNotExist(err) {
		return err
	}
	if err != nil || info.Path != mainPackage {
		return fmt.Errorf("%s is not jetable; give the program from the release for linux/%s, unpacked", path, arch)
	}
	if target := setting(info, "GOOS") + "/" + setting(info, "GOARCH"); target != "linux/"+arch {
		return fmt.Errorf("%s is for %s; give the one for linux/%s", path, target, arch)
	}
	return nil
}

func setting(info *debug.BuildInfo, key string) string {
	for _, s := range info.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// crossBuild has the user's Go fetch and build a published release, as `go install` would.
func crossBuild(ctx context.Context, dataDir, release, arch string) (string, error) {
	remedy := fmt.Sprintf("give --binary with the jetable of the release for linux/%s, or with what `CGO_ENABLED=0 GOOS=linux GOARCH=%[1]s go build ./cmd/jetable` makes of the source", arch)
	release = "v" + strings.TrimPrefix(release, "v")
	path := filepath.Join(dataDir, "servers", "jetable-"+release+"-"+arch)
	if checkProgram(path, arch) == nil {
		return path, nil
	}
	if _, err := exec.LookPath("go"); err != nil || strings.ContainsAny(release, "(+") {
		return "", fmt.Errorf("the server cannot run this jetable; %s", remedy)
	}
	work, err := os.MkdirTemp("", "jetable-build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	step := progress.Begin("building jetable " + release + " for linux/" + arch + ", once")
	for _, args := range [][]string{{"mod", "init", "server"}, {"get", mainPackage + "@" + release}, {"build", "-trimpath", "-ldflags=-s -w", "-o", path, mainPackage}} {
		command := exec.CommandContext(ctx, "go", args...)
		command.Dir, command.Stdout, command.Stderr = work, step, step
		command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOWORK=off")
		if err := command.Run(); err != nil {
			return "", step.End(fmt.Errorf("cannot build jetable for the server (%w); %s", err, remedy))
		}
	}
	return path, step.End(nil)
}

// upload installs the programs.
func (s *session) upload(ctx context.Context, p programs) error {
	values := vars{"stamp": p.stamp}
	var files []io.Reader
	var total int64
	for _, part := range [][2]string{{"jetable_size", p.jetable}, {"guest_size", p.guest}} {
		f, err := os.Open(part[1])
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		values[part[0]], files, total = strconv.FormatInt(info.Size(), 10), append(files, f), total+info.Size()
	}
	step := progress.Begin(fmt.Sprintf("sending jetable (%d MB)", total/1e6))
	_, err := s.do(ctx, task{script: "program", vars: values, input: io.TeeReader(io.MultiReader(files...), &counter{step: step})})
	_ = step.End(nil) // its lines explain no failure
	return err
}

// A counter shows how much has been written to it.
type counter struct {
	step  io.Writer
	count int64
}

func (c *counter) Write(p []byte) (int, error) {
	before := c.count / 1e6
	if c.count += int64(len(p)); c.count/1e6 > before {
		fmt.Fprintf(c.step, "%d MB\n", c.count/1e6)
	}
	return len(p), nil
}
