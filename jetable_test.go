//go:build linux

package jetable_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/jetable/jetable"
	"github.com/jetable/jetable/test/fixture/box"
)

// The supervisors are this test program, which does nothing to arrange that.
func TestMain(m *testing.M) { box.MainInside(m) }

func TestMistakesAreRefusedBeforeAnythingStarts(t *testing.T) {
	untrusted := t.TempDir()
	if err := os.WriteFile(untrusted+"/jetable.toml", []byte("open-network = true\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for words, o := range map[string]jetable.Options{
		"unknown flag":      {Flags: []string{"--alow=example.test"}},
		"is not a flag":     {Flags: []string{"true"}},
		"need a Project":    {Flags: []string{"--share", untrusted}},
		"no such file":      {Project: "missing"},
		"whole home folder": {Project: os.Getenv("HOME")},
		"jetable trust":     {Project: untrusted},
	} {
		if _, err := jetable.Start(t.Context(), o); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %v", words, err)
		}
	}
}

// cancelling ends a context at the command's first output.
type cancelling struct{ cancel func() }

func (c cancelling) Write(p []byte) (int, error) {
	c.cancel()
	return len(p), nil
}

func TestASandboxOfAnotherHome(t *testing.T) {
	home := jetable.Home{State: t.TempDir()}
	s, err := home.Start(t.Context(), jetable.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Kill() }()
	if _, err := jetable.Open(s.Name()); err == nil || s.Receipt() != "" {
		t.Error("it is in the user's own home, or has a receipt")
	}
	if err := s.Allow(t.Context(), "not a rule"); err == nil {
		t.Error("a bad rule was taken")
	}

	ctx, cancel := context.WithCancel(t.Context())
	if _, err := s.Run(ctx, jetable.Command{Args: []string{"sh", "-c", "echo $$ >/tmp/pid; echo; exec sleep 1d"}, Stdout: cancelling{cancel}}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	box.Await(t, "the command to be killed", func() bool {
		status, err := s.Run(t.Context(), jetable.Command{Args: []string{"sh", "-c", "kill -0 $(cat /tmp/pid)"}})
		return status != 0 && err == nil
	})

	go func() {
		_, _ = s.Run(t.Context(), jetable.Command{Args: []string{"systemd-socket-activate", "--inetd", "-al", "8000", "echo", "hello"}})
	}()
	var conn net.Conn
	box.Await(t, "the port", func() bool {
		conn, err = s.Dial(t.Context(), 8000)
		return err == nil
	})
	defer conn.Close()
	if text, err := io.ReadAll(conn); string(text) != "hello\n" {
		t.Errorf("%q %v", text, err)
	}
	if err := errors.Join(s.Stop(), s.Stop()); err != nil {
		t.Error(err)
	}
	if _, err := home.Open(s.Name()); err == nil {
		t.Error("it is still there")
	}
}
