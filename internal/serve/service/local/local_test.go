package local

import (
	"encoding/json"
	"testing"

	"github.com/jetable/jetable/internal/gateway"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
)

func TestClientsGetNothingOfTheUsers(t *testing.T) {
	s, err := service.ForClients(settings.Settings{
		Isolation: settings.VM, Project: "/project", Shares: []settings.Share{{Path: "/data"}}, Env: []string{"HOME"}, SSHAgent: true,
		Secrets: []settings.Secret{{Name: "KEY"}}, HostPorts: []uint16{5432}, Networks: []string{"team"}, Setup: []string{"true"},
		Allow: []string{wire.HostName + ":5432"},
	})
	if err != nil || s.Project != "" || s.SSHAgent || len(s.Shares)+len(s.Env)+len(s.Secrets)+len(s.HostPorts)+len(s.Networks)+len(s.Setup) > 0 {
		t.Errorf("%+v %v", s, err)
	}
	if checkCeiling(service.Network{Allow: []string{wire.HostName}}, gateway.Policy{Allow: s.Allow, Deny: s.Deny}) == nil {
		t.Error("an allow rule opens a host port")
	}
	if _, err := service.ForClients(settings.Settings{Isolation: settings.Process}); err == nil {
		t.Error("the process wall was taken")
	}
}

const honestReport = `before cpu  100 0 100 800 0 0 0 0 0 0
after cpu  110 0 115 870 5 0 0 0 0 0
MemTotal:        4000 kB
MemAvailable:    3000 kB
Cached:           500 kB
disk 4096 1000 750
`

func TestReport(t *testing.T) {
	s := parseReport(honestReport, ticks{})
	if s.CPU != 25 || s.MemoryUsed != 1000<<10 || s.MemoryCache != 500<<10 || s.DiskUsed != 250*4096 || s.DiskTotal != 1000*4096 {
		t.Errorf("%+v", s)
	}
	if s := parseReport(honestReport, ticks{busy: 125, all: 100}); s.CPU != 10 {
		t.Errorf("%+v", s)
	}
}

func FuzzReport(f *testing.F) {
	f.Add(honestReport)
	f.Add("after 9\nbefore 99 0 0 1\ndisk 1099511627775 1099511627775\nMemAvailable: 1")
	f.Fuzz(func(t *testing.T, text string) {
		s := parseReport(text, ticks{})
		if _, err := json.Marshal(s.Sample); err != nil || s.CPU < 0 || s.CPU > 100 || min(s.MemoryUsed, s.MemoryCache, s.DiskUsed, s.DiskTotal) < 0 {
			t.Errorf("%+v %v", s, err)
		}
	})
}
