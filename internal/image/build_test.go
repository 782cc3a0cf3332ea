package image

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/image/rootfs"
)

func TestHostMirrorsAreFollowedWithoutTheirPasswords(t *testing.T) {
	apt := parseHostApt(
		"Vendor https://vendor.test/\nDebian https://me:hunter2@private.test/debian/\nDebian http://mirror.test/debian/\nDebian-Security http://mirror.test/security/\n",
		"Acquire::Check-Date false\nAcquire::http::Proxy http://me:hunter2@proxy.test:3128\n")
	if want := []string{"deb http://mirror.test/debian/ trixie main", "deb http://mirror.test/security/ trixie-security main"}; !slices.Equal(apt.sources, want) {
		t.Error(apt.sources)
	}
	if kept := strings.Join(apt.options, "\n"); !strings.Contains(kept, `Acquire::Check-Date "false"`) || strings.Contains(kept, "hunter2") {
		t.Error(kept)
	}
	if !slices.Equal(apt.env, []string{"http_proxy=http://me:hunter2@proxy.test:3128"}) {
		t.Error(apt.env)
	}
	if ubuntu := parseHostApt("Ubuntu http://ubuntu.test/\n", ""); ubuntu.sources != nil {
		t.Error(ubuntu.sources)
	}
}

func TestDriversLoadAfterWhatTheyNeed(t *testing.T) {
	got := loadOrder("k/other.ko.xz:\nk/net.ko.xz: k/b.ko.xz k/a.ko.xz\nk/blk.ko.xz: k/a.ko.xz\n", []string{"net", "blk", "builtin"})
	if want := []string{"k/a.ko.xz", "k/b.ko.xz", "k/net.ko.xz", "k/blk.ko.xz"}; !slices.Equal(got, want) {
		t.Error(got)
	}
}

func TestNamesAndPackagesStayText(t *testing.T) {
	for _, bad := range []string{"", "../x", "-o", "a b", "a;b", "a,b"} {
		if CheckName(bad) == nil || CheckPackages([]string{bad}) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	if err := CheckPackages([]string{"g++", "python3.13-venv", "libc6:arm64", "git=1:2.47.3-0+deb13u1"}); err != nil {
		t.Error(err)
	}
}

func TestAFailedBuildNamesTheEndThatFailed(t *testing.T) {
	for script, want := range map[string]string{
		"tar -c build.go":                        "<nil>",
		"exit 3":                                 "mmdebstrap failed (exit status 3)",
		"tar -c build.go; exit 3":                "mmdebstrap failed (exit status 3)",
		"tar -c build.go | head -c 1000; exit 3": "mmdebstrap failed (exit status 3)",
		"tar -c build.go | head -c 1000":         "making the disk failed",
		"exec yes":                               "making the disk failed",
	} {
		f, err := os.Create(filepath.Join(t.TempDir(), "disk"))
		if err != nil {
			t.Fatal(err)
		}
		tree := rootfs.New(f)
		err = applyOutput(exec.Command("sh", "-c", script), tree)
		if !strings.Contains(fmt.Sprint(err), want) || err == nil && !tree.Exists("build.go") {
			t.Errorf("%s: %v", script, err)
		}
		_ = f.Close()
	}
}

func TestAFullDiskIsTheOneThatTheBuildUsed(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "disk"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	builder := buildCommand(t.Context(), new(strings.Builder), "sh", "-c", "echo No space left on device >&2; exit 1")
	builder.Env = append(builder.Env, "TMPDIR=/in/memory")
	if err := applyOutput(builder, rootfs.New(f)); !strings.HasPrefix(fmt.Sprint(err), "/in/memory is full") {
		t.Error(err)
	}
}
