package exposure

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/sandbox/local"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/settings/pathrule"
	"github.com/jetable/jetable/internal/share"
	"github.com/jetable/jetable/internal/wire"
)

// A Verdict is what a wall does with an item.
type Verdict string

// The verdicts.
const (
	Blocked Verdict = "blocked"
	// Allowed is within reach because the settings say so.
	Allowed Verdict = "allowed"
	// Leaked is within reach although they do not.
	Leaked Verdict = "leaked"
)

// probe prints a line for each pair of arguments: a mark of what it found, which
// tells the host's file or value from another of the same name, or else "-".
const probe = `while [ $# -gt 0 ]; do
	case $1 in
	variable) printenv "$2" | sha256sum | cut -c1-8 ;;
	socket) test -S "$2" && echo socket ;;
	*) test -r "$2" && head -c1 "$2" >/dev/null && stat -L -c %s:%Y "$2" ;;
	esac 2>/dev/null || echo -
	shift 2
done`

// mark is what probe prints for the real thing.
func (item Item) mark() string {
	if item.Kind == Variable {
		return fmt.Sprintf("%.4x", sha256.Sum256([]byte(os.Getenv(item.Name)+"\n")))
	}
	info, err := os.Stat(item.witness)
	if err != nil || item.Kind == Socket {
		return "socket"
	}
	return fmt.Sprintf("%d:%d", info.Size(), info.ModTime().Unix())
}

// Try starts a sandbox as the request describes, reaches for each item from
// inside, and notes the verdict in the item.
func Try(ctx context.Context, host local.Host, request sandbox.Request, items []Item) error {
	s := &request.Settings
	s.Name, s.Keep, s.Detach, s.Publish, s.Networks, s.Timeout = "", false, false, nil, nil, 5*time.Minute
	plan, err := host.Prepare(request)
	if err != nil {
		return err
	}
	plan.Spec.Project = host.Dirs.State // so that its receipt does not become the project's latest
	box, err := plan.Start(ctx)
	if err != nil {
		return err
	}
	defer os.RemoveAll(filepath.Join(host.Dirs.Receipts(), cmp.Or(box.Record().Receipt, "none")))

	command := wire.Exec{Args: []string{"/bin/sh", "-c", probe, "probe"}, Root: s.Isolation.Has(settings.Root)}
	for _, item := range items {
		command.Args = append(command.Args, string(item.Kind), item.witness)
	}
	var output bytes.Buffer
	_, err = sandbox.Run(ctx, box, sandbox.Command{Exec: command, Stdout: &output})
	_, stopErr := box.Stop(context.WithoutCancel(ctx), sandbox.Stop{})
	if err := errors.Join(err, stopErr); err != nil {
		return err
	}
	return judge(items, strings.Fields(output.String()), *s, plan.Spec.Folders)
}

func judge(items []Item, marks []string, s settings.Settings, folders []share.Folder) error {
	if len(marks) != len(items) {
		return errors.New("the probe did not finish; use an image that has a shell and coreutils")
	}
	for i, item := range items {
		verdict := Leaked
		if marks[i] != item.mark() {
			verdict = Blocked
		} else if granted(item, s, folders) {
			verdict = Allowed
		}
		item.Walls[string(s.Isolation)] = verdict
	}
	return nil
}

// granted reports whether the settings mean a sandbox to have the item.
func granted(item Item, s settings.Settings, folders []share.Folder) bool {
	if item.Kind == Variable {
		return slices.Contains(s.Environment(), item.Name+"="+os.Getenv(item.Name))
	}
	path, _ := filepath.EvalSymlinks(item.witness)
	under := func(dir string) (string, bool) {
		dir, _ = filepath.EvalSymlinks(dir)
		return hostpath.Under(dir, path)
	}
	for _, folder := range folders {
		if relative, ok := under(folder.Host); ok {
			rules, err := pathrule.New(folder.Host, pathrule.Config{Hide: folder.Hide, Show: folder.Show})
			return err == nil && !rules.Hides(relative)
		}
	}
	return s.Isolation.Has(settings.HostFiles) && item.Kind != Socket && slices.ContainsFunc(s.Readable, func(dir string) bool {
		_, ok := under(dir)
		return ok
	})
}
