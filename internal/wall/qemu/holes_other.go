//go:build !linux

package qemu

// balloon is empty, since here QEMU cannot give back memory that is mapped from a file.
var balloon []string

func (Config) guardRAM() error { return nil }
