package kube

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/jetable/jetable/internal/serve/service"
)

func TestARecordIsStoredWithNoSecret(t *testing.T) {
	vault, _, err := service.OpenVault(service.VaultKey{Version: 1, Clear: []byte("the vault of the stored formats.")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	read := func(file string) record {
		stored, _ := os.ReadFile("testdata/" + file)
		r, err := recordIn(&corev1.Secret{Data: map[string][]byte{recordKey: stored}}, vault)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	r := read("record-v2.json")
	if s := r.Sandbox; s.Token != "TOKEN" || s.Env["A"] != "a-variable" || s.Network.Headers["api.test"]["X-Key"] != "a-header" || r.Pod.Address != "10.244.0.7:7420" {
		t.Error(r)
	}
	for _, r := range []record{read("record-v1.json"), r, {Snapshot: &service.Snapshot{Env: r.Sandbox.Env}}} {
		secret, err := r.secret(vault)
		if text := string(secret.Data[recordKey]); err != nil || strings.Contains(text, "TOKEN") || strings.Contains(text, "a-variable") || strings.Contains(text, "a-header") {
			t.Error(text, err)
		}
	}
}
