package cli

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
)

// paged lets write print to standard output, through the user's pager if that is a terminal.
func paged(write func(io.Writer)) error {
	pager := pagerCommand()
	if pager == nil {
		out := bufio.NewWriter(os.Stdout)
		write(out)
		return out.Flush()
	}
	in, err := pager.StdinPipe()
	if err != nil {
		return err
	}
	if err := pager.Start(); err != nil {
		return err
	}
	signal.Ignore(os.Interrupt) // Ctrl-C is the pager's, which has the terminal.
	out := bufio.NewWriter(in)
	write(out)
	if err = out.Flush(); errors.Is(err, syscall.EPIPE) {
		err = nil // The reader has seen enough.
	}
	_ = in.Close()
	return errors.Join(err, pager.Wait())
}

func pagerCommand() *exec.Cmd {
	line, set := os.LookupEnv("PAGER")
	if !set {
		line = "less"
	}
	words := strings.Fields(line)
	if len(words) == 0 || !isTerminal(os.Stdout) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	if _, err := exec.LookPath(words[0]); err != nil {
		return nil
	}
	pager := exec.Command("/bin/sh", "-c", line)
	pager.Dir = "/" // Not the project, where the sandbox has written.
	pager.Stdout, pager.Stderr = os.Stdout, os.Stderr
	pager.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "FX")+" -R")
	return pager
}
