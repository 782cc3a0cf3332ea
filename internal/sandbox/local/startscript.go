package local

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/wire"
)

// startPatience is longer than the waits of a start script, which the guest is free to ignore.
const startPatience = 10 * time.Minute

// startFiles returns the start script, if the project has a dev container.
func (b Builder) startFiles(setUp bool) []wire.File {
	if b.Settings.DevContainer == nil {
		return nil
	}
	return []wire.File{{Path: wire.StartScript, Data: []byte(b.Settings.DevContainer.StartScript(setUp))}}
}

// runStartScript runs the one among files, if there is one. A sandbox whose services are down is still of use, so it only tells.
func (s *Sandbox) runStartScript(ctx context.Context, files []wire.File) {
	if !slices.ContainsFunc(files, func(f wire.File) bool { return f.Path == wire.StartScript }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	said := &remarks{}
	_, err := sandbox.Run(ctx, s, sandbox.Command{
		Exec: wire.Exec{Args: []string{"/bin/sh", wire.StartScript}, Root: true, Chore: true, NoInput: true}, Stdout: said, Stderr: said,
	})
	for line := range strings.Lines(said.String()) {
		s.host.Say("dev container: " + strings.TrimSpace(line))
	}
	if err != nil {
		s.host.Say("the dev container's services and commands may not have started: " + err.Error())
	}
}

// remarks keeps the start of what a guest prints.
type remarks struct{ text []byte }

func (r *remarks) Write(p []byte) (int, error) {
	r.text = append(r.text, p[:min(len(p), (8<<10)-len(r.text))]...)
	return len(p), nil
}

func (r *remarks) String() string { return strings.TrimSpace(string(r.text)) }
