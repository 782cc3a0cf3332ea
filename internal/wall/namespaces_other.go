//go:build !linux

package wall

import "syscall"

// ownNamespaces is not reached, since Program refuses gVisor here.
func ownNamespaces() *syscall.SysProcAttr { return nil }
