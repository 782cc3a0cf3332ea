// Package computer tells this computer from others, and this boot of it from the next.
package computer

import "golang.org/x/sys/unix"

// Kind changes with the processor's model and features, and with the kernel.
func Kind() string {
	var system unix.Utsname
	_ = unix.Uname(&system)
	return unix.ByteSliceToString(system.Release[:]) + "\n" + processor()
}
