package qemu

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// ErrNoRestore means that Try's guest ran, and did not come back after it was saved.
var ErrNoRestore = errors.New("QEMU cannot save and restore a machine")

// Try runs a guest of a few instructions, saves it and restores it, as a template is. It needs no image.
func Try(ctx context.Context, arch string, accel Accel) error {
	dir, err := os.MkdirTemp("", "jetable-try-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c := Config{
		Arch: arch, Accel: accel, CPUs: 1, Memory: 32 << 20, Disks: []string{filepath.Join(dir, "disk")},
		RAM: filepath.Join(dir, "ram"), firmware: filepath.Join(dir, "firmware"),
	}
	if err := errors.Join(os.WriteFile(c.firmware, echoFirmware(arch), 0o600), os.WriteFile(c.Disks[0], make([]byte, 512), 0o600)); err != nil {
		return err
	}
	var state bytes.Buffer
	var unsaved error
	save := func(m *Machine) {
		if unsaved = m.Pause(); unsaved == nil {
			unsaved = m.Save(&state)
		}
	}
	if err = c.echo(ctx, nil, save); LacksPMUOption(err) {
		c.NoPMUOption = true
		err = c.echo(ctx, nil, save)
	}
	if err != nil {
		return fmt.Errorf("a guest does not run with %s: %w", accel, err)
	}
	if unsaved == nil {
		c.BaseRAM, unsaved = os.Open(c.RAM)
		defer c.BaseRAM.Close()
	}
	if c.RAM, c.Incoming = "", true; unsaved == nil {
		unsaved = c.echo(ctx, &state, func(*Machine) {})
	}
	if unsaved != nil {
		return fmt.Errorf("%w: %w", ErrNoRestore, unsaved)
	}
	return nil
}

// echoFirmware sends back what comes on the serial line.
func echoFirmware(arch string) []byte {
	firmware := make([]byte, 64<<10)
	if arch == "arm64" {
		_, _ = binary.Encode(firmware, binary.LittleEndian, []uint32{
			0xd2a12000, 0x52806021, 0xb9003001, // x0 = the port; turn it on
			0xb9401801, 0x3727ffe1, // wait until it has a byte
			0xb9400001, 0xb9000001, 0x17fffffc, // read it, write it, and wait again
		})
		return firmware
	}
	copy(firmware[len(firmware)-16:], "\xba\xfd\x03\xec\xa8\x01\x74\xf8"+ // wait until the port has a byte
		"\xb2\xf8\xec\xee\xeb\xf2") // read it, write it, and wait again
	return firmware
}

// A signal gets a value when something is written to it.
type signal chan struct{}

func (s signal) Write(p []byte) (int, error) {
	select {
	case s <- struct{}{}:
	default:
	}
	return len(p), nil
}

// echo starts a machine, from state if it is incoming, and calls then once its guest has answered.
func (c Config) echo(ctx context.Context, state *bytes.Buffer, then func(*Machine)) error {
	answered := make(signal, 1)
	c.Console = answered
	m, err := Start(c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("it hangs"))
	defer cancel()
	context.AfterFunc(ctx, m.Kill)
	if c.Incoming {
		err = m.Load(state)
	}
	if err == nil {
		err = m.Resume()
	}
	for err == nil {
		_, err = m.Keyboard.Write([]byte(" "))
		select {
		case <-answered:
			then(m)
			m.Kill()
			<-m.Done()
			return nil
		case <-time.After(20 * time.Millisecond):
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return m.Fail(err)
}
