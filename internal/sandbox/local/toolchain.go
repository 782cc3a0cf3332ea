package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/agent/npm"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/host/progress"
	"github.com/jetable/jetable/internal/settings/toolchain"
	"github.com/jetable/jetable/internal/wire"
)

const tryAgain = "; `jetable image rm --project` has the next start try again"

func isUnneeded(err error) bool { return errors.Is(err, exitError(toolchain.StatusUnneeded)) }

// addToolchain installs the versions that the project's files ask for, as far as it can.
func (m *making) addToolchain(ctx context.Context) error {
	tools, path := m.Settings.Toolchain, wire.Path+":"+wire.Home+"/.local/bin"
	for _, pair := range m.env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			path = value
		}
	}
	names, mise, missing := strings.Trim(fmt.Sprint(tools), "[]"), toolchain.Mise(m.image.Arch), ""
	recipe := Recipe{Title: "installing " + names, Script: npm.Heading(mise) + toolchain.Script(tools, npm.Offered, reportFile), alone: true, report: &missing}
	recipe.hosts, recipe.env = toolchain.Network(os.Getenv)
	parent, env := m.parent(recipe), toolchain.Env(tools, path)
	parent.Env = slices.Concat(parent.Env, env)

	// What came of it is remembered beside the image, of which there may be none.
	memo := filepath.Join(m.fetchedDir(), m.derivedID(parent, recipe))
	if hostpath.Exists(memo + "-unneeded") {
		return nil
	}
	derived, ok, err := m.attempt(ctx, parent, recipe, memo+"-failed", "going on without "+names+tryAgain)
	if isUnneeded(err) {
		return disk.WriteFile(memo+"-unneeded", nil, 0o600)
	} else if !ok {
		return err
	}
	m.image, m.env = derived, slices.Concat(m.env, env)
	if missing != "" {
		err = disk.WriteFile(memo+"-missing", []byte(missing), 0o600)
	}
	if text, _ := os.ReadFile(memo + "-missing"); len(text) > 0 {
		progress.Say("going on without " + printable.Line(string(text)) + ", as " + toolchain.Log + " in the sandbox explains" + tryAgain)
	}
	return err
}
