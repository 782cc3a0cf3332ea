//go:build linux

// Package guest is jetable's program inside a sandbox: it starts the machine,
// mounts the share, runs commands and relays ports.
//
// It enforces nothing. Whoever is root in the guest can replace it, so the
// host treats all that it says as hostile.
package guest

import (
	"fmt"
	"log"
	"os"
	"syscall"

	"github.com/jetable/jetable/internal/guest/confine"
	"github.com/jetable/jetable/internal/guest/layer"
	"github.com/jetable/jetable/internal/guest/sharefs"
	"github.com/jetable/jetable/internal/wire"
)

// In a machine the program has three roles, told apart by its name.
const (
	initName    = "/init"
	daemonName  = "@jetable-guest" // systemd spares a process whose name starts with @
	sessionName = "jetable-session"
)

// self can be executed even when the guest's files are all deleted.
const self = wire.Self

// Main runs the role that the process was started for.
func Main() {
	sudoIfAsked()
	hookIfAsked()
	runtimeIfAsked()
	log.SetFlags(0)
	log.SetPrefix("jetable-guest: ")
	if err := confine.IfAsked(); err != nil {
		log.Fatal(err)
	}
	sharefs.Main()
	switch role() {
	case wire.RoleEnclosed:
		log.Fatal(serveEnclosed(os.Args[2]))
	case wire.RoleShim:
		exit(shim(os.Args[2], os.Args[3:]))
	case wire.RoleWithin:
		exit(within(os.Args[2:]))
	case wire.RoleBind:
		exit(bindPath(os.Args[2], os.Args[len(os.Args)-1]))
	case wire.RoleUnbind:
		exit(syscall.Unmount(os.Args[2], syscall.MNT_DETACH))
	case wire.RoleUnpack, wire.RoleLayer:
		exit(layer.Unpack(os.Args[2], os.Stdin, role() == wire.RoleLayer))
	case wire.RoleBecome:
		exit(layer.Become(os.Args[2]))
	case wire.RoleExport:
		exit(exportDisk(os.Args[2]))
	}
	switch os.Args[0] {
	case initName:
		abort(boot())
	case daemonName:
		log.Fatal(serve())
	case sessionName:
		os.Exit(leadSession(os.Args[1], os.Args[2:]))
	}
	fmt.Fprintln(os.Stderr, "jetable-guest runs only inside a sandbox; start one with jetable")
	os.Exit(2)
}

func exit(err error) {
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
