package vm

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/host/hostpath"
)

// provenFile is in a template that has been restored.
const provenFile = "proven"

// retryAfter is how long machines are booted after a template could not be saved, or never came back.
const retryAfter = 24 * time.Hour

func failuresDir(templates string) string { return filepath.Join(templates, "failed") }

// failureOf returns the file that says why there is no such template. Like the template, it is for one QEMU and computer.
func failureOf(template string) string {
	return filepath.Join(failuresDir(filepath.Join(template, "../..")), filepath.Base(template))
}

func hasFailed(template string) bool {
	info, err := os.Stat(failureOf(template))
	return err == nil && time.Since(info.ModTime()) < retryAfter
}

func noteFailure(template string, cause error) error {
	return disk.WriteFile(failureOf(template), []byte(cause.Error()+"\n"), 0o600)
}

// restoreOrBoot boots if there is no template, or if its guest does not come back.
//
// Such a template is dropped. If it once worked, it has been damaged, and the next start saves
// another. If it never did, another would fail too, and each start would boot twice.
func restoreOrBoot(ctx context.Context, plan Plan, restore func() (*Machine, error), boot func(Plan) (*Machine, error)) (m *Machine, err error) {
	var unrestored error
	proof := filepath.Join(plan.Template, provenFile)
	for try := 0; plan.Template != "" && try < 2 && !errors.Is(unrestored, errOutrun) && !errors.Is(unrestored, errSilent); try++ { // the first QEMU may only have been killed
		if m, unrestored = restore(); unrestored == nil {
			if !hostpath.Exists(proof) {
				_ = os.WriteFile(proof, nil, 0o600)
			}
			return m, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	err = orEmulate(&plan, func() error {
		m, err = boot(plan)
		return err
	})
	if err != nil {
		if m != nil {
			m.end()
		}
		return nil, err
	}
	if unrestored != nil && hostpath.Exists(plan.Template) { // it boots, so the fault was the template's, and not, say, a full disk's
		m.mishap = "the saved start did not come back, so it was dropped and the machine has booted: " + unrestored.Error()
		if !hostpath.Exists(proof) {
			_ = noteFailure(plan.Template, unrestored) // or the next start finds it out again
		}
		discardTemplate(plan.Template)
	}
	return m, nil
}
