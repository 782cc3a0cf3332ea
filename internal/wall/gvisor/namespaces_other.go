//go:build !linux

package gvisor

import "syscall"

// ownNamespaces is not reached, since only Linux has this wall.
func ownNamespaces() *syscall.SysProcAttr { return nil }
