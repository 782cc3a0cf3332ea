package vm

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/wall/qemu"
)

func TestATemplateThatDoesNotComeBack(t *testing.T) {
	full := errors.New("the disk is full")
	for _, c := range []struct {
		name                string
		proven              bool
		restores            []error
		boot                error
		dropped, remembered bool
	}{
		{"QEMU was killed once", false, []error{errEnded, nil}, nil, false, false},
		{"it was damaged", true, []error{errOutrun}, nil, true, false},
		{"it never worked", false, []error{errEnded, errEnded}, nil, true, true},
		{"nothing can start", false, []error{full, full}, full, false, false},
	} {
		plan := Plan{Accel: qemu.TCG, Template: filepath.Join(t.TempDir(), "saved", "key")}
		if err := os.MkdirAll(plan.Template, 0o700); err != nil {
			t.Fatal(err)
		}
		start := func(restores ...error) (*Machine, error) {
			return restoreOrBoot(t.Context(), plan, func() (m *Machine, err error) {
				if err, restores = restores[0], restores[1:]; err == nil {
					m = &Machine{}
				}
				return m, err
			}, func(Plan) (*Machine, error) {
				if c.boot != nil {
					return nil, c.boot
				}
				return &Machine{}, nil
			})
		}
		if c.proven {
			_, _ = start(nil)
		}
		m, err := start(c.restores...)
		if !errors.Is(err, c.boot) || hostpath.Exists(plan.Template) == c.dropped || hasFailed(plan.Template) != c.remembered {
			t.Errorf("%s: got %v; still there: %t; remembered: %t", c.name, err, hostpath.Exists(plan.Template), hasFailed(plan.Template))
		}
		if err == nil && (m.mishap != "") != c.dropped {
			t.Errorf("%s: the user is told %q", c.name, m.mishap)
		}
	}
}

func TestAMachinesLayerOutlastsItsTemplate(t *testing.T) {
	template, dir := templatePath(t.TempDir(), "key"), t.TempDir()
	for _, content := range []string{"first", "second"} {
		if err := errors.Join(os.MkdirAll(template, 0o700), os.WriteFile(filepath.Join(template, overlayFile), []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
		if layer := templateLayer(template, filepath.Join(dir, "missing")); layer != filepath.Join(template, overlayFile) {
			t.Errorf("where no link can be made, it uses %s", layer)
		}
		layer := templateLayer(template, dir)
		discardTemplate(template)
		if got, err := os.ReadFile(layer); string(got) != content || hostpath.Exists(template) {
			t.Errorf("want %q, got %q: %v", content, got, err)
		}
	}
}
