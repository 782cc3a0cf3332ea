package sshd

import (
	"net"
	"os"
	"time"
)

// Stdio is this process's standard input and output, as a connection.
type Stdio struct{}

func (Stdio) Read(p []byte) (int, error)  { return os.Stdin.Read(p) }
func (Stdio) Write(p []byte) (int, error) { return os.Stdout.Write(p) }

// Close ends the output.
func (Stdio) Close() error { return os.Stdout.Close() }

// LocalAddr is a name only.
func (Stdio) LocalAddr() net.Addr { return &net.UnixAddr{Net: "unix", Name: "stdout"} }

// RemoteAddr is a name only.
func (Stdio) RemoteAddr() net.Addr { return &net.UnixAddr{Net: "unix", Name: "stdin"} }

// SetDeadline sets both deadlines, where the files have them.
func (s Stdio) SetDeadline(t time.Time) error {
	if err := s.SetReadDeadline(t); err != nil {
		return err
	}
	return s.SetWriteDeadline(t)
}

// SetReadDeadline is that of standard input.
func (Stdio) SetReadDeadline(t time.Time) error { return os.Stdin.SetReadDeadline(t) }

// SetWriteDeadline is that of standard output.
func (Stdio) SetWriteDeadline(t time.Time) error { return os.Stdout.SetWriteDeadline(t) }
