//go:build linux

package hosts

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/kube"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

// ConformPods is Conform for the cluster of a kubeconfig, whose pods run image with these settings.
func ConformPods(t *testing.T, kubeconfig, image string, chosen settings.Settings, storageKeys ...string) {
	t.Setenv("KUBECONFIG", kubeconfig)
	backend, err := kube.Open(t.Context(), kube.Config{Image: image, Settings: chosen, StorageKeys: storageKeys, StartTimeout: box.Patience, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = backend.Close() })
	host := kube.Host{Backend: backend}
	for what, change := range map[string]func(*sandbox.Request){
		"a folder":  func(r *sandbox.Request) { r.Settings.Project = t.TempDir() },
		"an agent":  func(r *sandbox.Request) { r.WithAgent = true },
		"a setting": func(r *sandbox.Request) { r.Settings.Offline = true },
	} {
		r := sandbox.Request{Settings: settings.Defaults()}
		change(&r)
		if _, err := host.Start(t.Context(), r); !errors.Is(err, sandbox.ErrUnsupported) {
			t.Errorf("with %s: %v", what, err)
		}
	}
	r := sandbox.Request{Settings: settings.Defaults()}
	r.Settings.Keep = true
	Conform(t, Subject{Host: host, Request: r, Offers: []string{"Resumer"}})
}
