package qemu

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Try runs a guest of a few instructions, which turns its machine off. It needs no image.
func Try(ctx context.Context, arch string, accel Accel) error {
	program, err := Program(arch)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "jetable-try-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	firmware := make([]byte, 64<<10)
	args, status := []string{"-M", "microvm", "-device", "isa-debug-exit,iobase=0xf4"}, 42<<1|1
	if arch == "arm64" {
		args, status = []string{"-M", "virt,gic-version=max"}, 0
		copy(firmware, "\x00\x01\x80\x52\x00\x80\xb0\x72\x02\x00\x00\xd4") // w0 = PSCI's SYSTEM_OFF; hvc 0
	} else {
		copy(firmware[len(firmware)-16:], "\xb0\x2a\xe6\xf4\xf4") // mov al, 42; out 0xf4, al; hlt
	}
	if err := os.WriteFile(filepath.Join(dir, "firmware"), firmware, 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, program, append(args, "-accel", string(accel), "-cpu", "max", "-m", "32",
		"-bios", "./firmware", "-nodefaults", "-no-user-config", "-display", "none")...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("a guest hangs with %s", accel)
	case command.ProcessState.ExitCode() != status:
		return fmt.Errorf("a guest does not run with %s (%w): %s", accel, err, strings.TrimSpace(string(output)))
	}
	return nil
}
