//go:build linux && slow

package hosts

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/jetable/jetable/internal/sandbox"
	"github.com/jetable/jetable/internal/serve/kube"
	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wire"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/pods"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// secretsIn returns the content of all Secrets of a stand-in cluster.
func secretsIn(t *testing.T, kubeconfig string) (all string) {
	config, _ := os.ReadFile(kubeconfig)
	response, err := http.Get(string(regexp.MustCompile(`http://[^"]+`).Find(config)) + "/api/v1/namespaces/test/secrets")
	check(t, err)
	defer response.Body.Close()
	var list corev1.SecretList
	check(t, json.NewDecoder(response.Body).Decode(&list))
	for _, secret := range list.Items {
		for _, data := range secret.Data {
			all += string(data)
		}
	}
	return all
}

func TestATenantInPodsHasItsLimitsItsSecretsAndItsReceipt(t *testing.T) {
	ctx, kubeconfig := t.Context(), pods.Start(t)
	t.Setenv("KUBECONFIG", kubeconfig)
	config := kube.Config{
		Image: "unused", Settings: settings.Defaults(), Volume: t.TempDir(), StartTimeout: 5 * box.Patience,
		StorageKeys: []string{strings.Repeat("k", 32)}, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	replica := func() (*kube.Backend, service.Tenant) {
		backend, err := kube.Open(ctx, config)
		check(t, err)
		t.Cleanup(func() { _ = backend.Close() })
		s := &service.Service{Backend: backend, Keys: map[string]string{"key": "a"}, Limits: service.DefaultLimits()}
		s.Limits.Memory = int64(config.Settings.Memory)
		tenant, _ := s.Tenant("key")
		return backend, tenant
	}
	backend, first := replica()
	_, second := replica()
	s, err := first.Create(ctx, service.Sandbox{Timeout: time.Hour, Env: map[string]string{"KEY": "a-variable"}})
	check(t, err)
	if _, err := second.Create(ctx, service.Sandbox{}); service.KindOf(err) != service.OverQuota {
		t.Error("past the limit of memory:", err)
	}
	if stored := secretsIn(t, kubeconfig); !strings.Contains(stored, s.ID) || regexp.MustCompile(s.Token+`|a-variable|"clear"`).MatchString(stored) {
		t.Error(stored)
	}

	handle, err := backend.Open(ctx, s.ID)
	check(t, err)
	_, err = sandbox.Run(ctx, handle, sandbox.Command{Exec: wire.Exec{Args: []string{"echo", "before"}, Dir: "/"}})
	check(t, err)
	check(t, first.Pause(ctx, s.ID, true))
	again, _, err := second.Connect(ctx, s.ID, time.Hour, true)
	check(t, err)
	if again.Token != s.Token || again.Env["KEY"] != "a-variable" {
		t.Error(again)
	}
	report, err := second.Receipt(ctx, s.ID)
	check(t, err)
	logs, err := first.Logs(ctx, s.ID, service.LogQuery{Search: "started", Limit: 10})
	if err != nil || len(logs) != 2 || len(report.Commands) != 1 {
		t.Error(logs, report.Commands, err)
	}
	if _, err := backend.Receipt(ctx, "b", s.ID); service.KindOf(err) != service.NotFound {
		t.Error("another tenant got", err)
	}

	config.StorageKeys = nil
	if _, err := kube.Open(ctx, config); err == nil || !strings.Contains(err.Error(), service.StorageKeyVariable) {
		t.Error("with no storage key:", err)
	}
}
