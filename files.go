package jetable

import (
	"context"
	"io"

	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/sandbox/transfer"
)

// CopyIn copies a file or folder of this computer into the sandbox, as `jetable cp` does. A relative to is in the project.
func (s *Sandbox) CopyIn(ctx context.Context, from, to string) error {
	return s.files(ctx).In(ctx, from, to)
}

// CopyOut copies the other way, and writes nothing but to. It returns the names that it left out, being neither file, folder nor link.
func (s *Sandbox) CopyOut(ctx context.Context, from, to string) (skipped []string, err error) {
	return s.files(ctx).Out(ctx, from, to)
}

func (s *Sandbox) files(ctx context.Context) transfer.Guest {
	others, _ := local.At(s.dirs).List(ctx) // one that cannot be read is no reason to refuse
	return transfer.Guest{Sandbox: s.inner, Others: others}
}

// ReadFile writes a file of the sandbox to w. It may be of any length.
func (s *Sandbox) ReadFile(ctx context.Context, path string, w io.Writer) error {
	return transfer.Guest{Sandbox: s.inner}.Read(ctx, path, w)
}

// WriteFile makes or replaces a file in the sandbox, with what r has.
func (s *Sandbox) WriteFile(ctx context.Context, path string, r io.Reader) error {
	return transfer.Guest{Sandbox: s.inner}.Write(ctx, path, r)
}
