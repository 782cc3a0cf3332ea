//go:build !amd64

package qemu

// clockOption is needed only where amd64 is emulated on amd64.
func (Config) clockOption() string { return "" }
