//go:build linux && slow

package network

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// postgres serves port 5432 of loopback and of one more address.
func postgres(t *testing.T, address string) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil || len(found) == 0 {
		t.Fatalf("PostgreSQL is not installed, or: %v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	sys := new(syscall.SysProcAttr)
	if os.Getuid() == 0 { // which it refuses to run as
		const nobody = 65534
		sys.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	command := func(name string, args ...string) *exec.Cmd {
		c := exec.Command(filepath.Join(found[0], name), args...)
		c.Dir, c.Env, c.SysProcAttr = dir, []string{"PGDATA=" + dir + "/data"}, sys
		return c
	}
	if output, err := command("initdb", "--no-sync", "-U", "postgres").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	if err := os.WriteFile(dir+"/data/pg_hba.conf", []byte("host all all all trust\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	background(t, command("postgres", "-h", "127.0.0.1,"+address, "-k", ""))
	box.Await(t, "PostgreSQL", func() bool { return command("pg_isready", "-h", "127.0.0.1").Run() == nil })
}
