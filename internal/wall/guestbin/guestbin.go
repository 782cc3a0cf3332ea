// Package guestbin finds jetable-guest, or builds it.
package guestbin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/progress"
)

const name = "jetable-guest"

// Sources is the part of the module that the guest program is built from.
// Only the module's root package can embed it, and that package sets it.
var Sources fs.FS

// Find returns the path of a guest program for arch. It takes the one that was
// installed with jetable, or else builds one with the user's Go and keeps it in dataDir.
func Find(ctx context.Context, dataDir, arch string) (string, error) {
	path, err := locate(dataDir, arch)
	if err != nil || hostpath.Exists(path) {
		return path, err
	}
	lock, err := disk.Lock(ctx, filepath.Join(filepath.Dir(path), "lock"), nil)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if hostpath.Exists(path) {
		return path, nil
	}
	if err := Check(dataDir, arch); err != nil {
		return "", err
	}
	step := progress.Begin("building the guest program")
	return path, step.End(build(ctx, path, arch, step))
}

// Exists reports whether Find has nothing to build.
func Exists(dataDir, arch string) bool {
	path, err := locate(dataDir, arch)
	return err == nil && hostpath.Exists(path)
}

// Check says whether Find has what it needs.
func Check(dataDir, arch string) error {
	path, err := locate(dataDir, arch)
	if err != nil || hostpath.Exists(path) {
		return err
	}
	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("%s is not beside jetable, and there is no Go to build it; install Go, or copy it there from `make build`", name)
	}
	return nil
}

// locate returns where the program is, or where it is to be built.
func locate(dataDir, arch string) (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, ok := Beside(self, arch); ok {
			return path, nil
		}
	}
	if Sources == nil {
		return "", errors.New(name + " is not beside this program; copy it there from `make build`")
	}
	sum := sha256.New()
	err := fs.WalkDir(Sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(Sources, path)
		fmt.Fprintln(sum, path, len(data))
		sum.Write(data)
		return err
	})
	return filepath.Join(dataDir, "guest", fmt.Sprintf("%s-%s-%x", name, arch, sum.Sum(nil)[:8])), err
}

// Beside looks for a guest program beside the jetable at self, as in an archive, and then where a package puts it.
func Beside(self, arch string) (string, bool) {
	dirs := []string{filepath.Dir(self)}
	if real, err := filepath.EvalSymlinks(self); err == nil { // macOS gives the link's own path
		dirs = append(dirs, filepath.Dir(real), filepath.Join(real, "../../libexec/jetable"))
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if hostpath.Exists(path + "-" + arch) {
			return path + "-" + arch, true
		}
		if arch == runtime.GOARCH && hostpath.Exists(path) {
			return path, true
		}
	}
	return "", false
}

func build(ctx context.Context, path, arch string, output io.Writer) error {
	work := filepath.Join(filepath.Dir(path), "work")
	_ = os.RemoveAll(work)
	defer os.RemoveAll(work)
	if err := os.CopyFS(work, Sources); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", name, "./cmd/"+name)
	command.Dir, command.Stdout, command.Stderr = work, output, output
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOWORK=off")
	if err := command.Run(); err != nil {
		return fmt.Errorf("cannot build %s: %w", name, err)
	}
	return os.Rename(filepath.Join(work, name), path)
}

// Fingerprint tells builds apart without reading all of one: Go puts a hash of
// the whole program in its first page.
func Fingerprint(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.CopyN(sum, f, 8<<10)
	return hex.EncodeToString(sum.Sum(nil)[:16]), err
}
