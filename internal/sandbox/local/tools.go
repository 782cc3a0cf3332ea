package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/image"
)

// retryTools is how long starts do without tools that could not be installed, as on a computer that is offline.
const retryTools = 24 * time.Hour

// withTools returns the default image with the tools that have joined it since it was built. They go in a
// derived image, so the user's versions stay as they are. If that fails, base has to do.
func (b Builder) withTools(ctx context.Context, name string, base image.Image, insist bool) (image.Image, error) {
	missing := base.MissingTools()
	if name != image.DefaultName || len(missing) == 0 {
		return base, nil
	}
	tools, failed := strings.Join(missing, " "), filepath.Join(b.Store().Dir, "tools-failed")
	if insist {
		_ = os.Remove(failed)
	}
	equipped := base
	equipped.Tools = append(missing, base.Tools...)
	// A minimal image has no git, and is meant to have no tools.
	script := "command -v git >/dev/null || exit 0\n" + fmt.Sprintf(installPackages, tools)
	without := "going on without " + tools + "; `jetable image update` adds it"
	equipped, ok, err := b.attempt(ctx, equipped, Recipe{Title: "installing " + tools, Script: script}, failed, without)
	if !ok {
		return base, err
	}
	return equipped, nil
}

// attempt is derive for what a start can do without, which it then says. The file failed spares the next starts the wait.
func (b Builder) attempt(ctx context.Context, base image.Image, recipe Recipe, failed, without string) (_ image.Image, ok bool, _ error) {
	if info, err := os.Stat(failed); err == nil && time.Since(info.ModTime()) < retryTools {
		progress.Say(without)
		return base, false, nil
	}
	recipe.optional = true
	derived, err := b.derive(ctx, base, recipe)
	if err == nil || ctx.Err() != nil || isUnneeded(err) {
		_ = os.Remove(failed)
		return derived, err == nil, err
	}
	progress.Say(err.Error() + "; " + without)
	return base, false, disk.WriteFile(failed, nil, 0o600)
}
