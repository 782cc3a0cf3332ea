//go:build !linux

package qemu

import "os"

// balloon is empty, since here QEMU cannot give back memory that is mapped from a file.
var balloon []string

// unmerged is empty, since this system merges no pages.
var unmerged []string

// Shares is false: this system lets no process read another's memory.
func Shares() bool { return false }

// Shielded is true, since Shares is false.
func (*Machine) Shielded() bool { return true }

func (Config) guard() error { return nil }

func devicesFile() (*os.File, error) { return nil, ErrOpaque }

// View is never made here.
type View struct{}

// View fails, since Shares is false.
func (*Machine) View() (*View, error) { return nil, ErrOpaque }

// ReadAt implements io.ReaderAt.
func (*View) ReadAt([]byte, int64) (int, error) { return 0, ErrOpaque }

// WriteAt implements io.WriterAt.
func (*View) WriteAt([]byte, int64) (int, error) { return 0, ErrOpaque }

// Written implements pages.Mapping.
func (*View) Written(int, []bool) error { return ErrOpaque }
