package supervisor

import (
	"path/filepath"

	"github.com/jetable/jetable/internal/ca"
	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/meter"
)

func (s *supervisor) openGateway() error {
	authority, err := ca.LoadOrCreate(s.spec.Dirs.CA())
	if err != nil {
		return err
	}
	s.gateway, err = gateway.New(gateway.Config{
		Policy: s.spec.Policy, Secrets: s.spec.Secrets, CA: authority, Events: s.events, Sandbox: s.spec.Name,
		PricesFile: filepath.Join(s.spec.Dirs.Config, meter.PricesName),
	})
	return err
}
