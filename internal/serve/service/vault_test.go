package service_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/test/fixture/backend"
)

func TestAStorageKeyLocksTheVaultAndCanBeChanged(t *testing.T) {
	first, second := strings.Repeat("1", 32), strings.Repeat("2", 32)
	made, stored, err := service.OpenVault(service.VaultKey{}, nil)
	if other, _, _ := service.OpenVault(service.VaultKey{}, nil); err != nil || other == made {
		t.Fatal("two vaults are alike", err)
	}
	for _, step := range []struct {
		keys    []string
		refusal string
		stores  bool
	}{
		{nil, "", false},
		{[]string{"short"}, "could be guessed", false},
		{[]string{first}, "", true},
		{[]string{first}, "", false},
		{nil, "does not hold", false},
		{[]string{second}, "does not hold", false},
		{[]string{second, first}, "", true},
		{[]string{second, first}, "", false},
		{[]string{first}, "does not hold", false},
	} {
		v, next, err := service.OpenVault(*stored, step.keys)
		if step.refusal != "" && (err == nil || !strings.Contains(err.Error(), step.refusal)) || step.refusal == "" && (err != nil || v != made) || (next != nil) != step.stores {
			t.Fatal(step, next, err)
		}
		if next != nil {
			if stored = next; stored.Clear != nil {
				t.Error("the key stays in clear")
			}
		}
	}
}

func TestARecordHasNoSecretAndOpensOnlyAsItself(t *testing.T) {
	memory := &backend.Memory{}
	_, a, _ := setUp(memory)
	derived, err := a.Create(t.Context(), service.Sandbox{
		TrafficToken: "wanted", Env: map[string]string{"KEY": "a-variable"},
		Network: service.Network{Headers: map[string]map[string]string{"api.test": {"X-Key": "a-header"}}},
	})
	if err != nil || derived.Token == derived.TrafficToken {
		t.Fatal(derived, err)
	}
	older, vault := derived, memory.Vault()
	older.Salt, older.Token, older.TrafficToken = "", "OLD-TOKEN", "OLD-TRAFFIC"
	for _, s := range []service.Sandbox{derived, older} {
		sealed := vault.Seal(s)
		text, _ := json.Marshal(sealed)
		for _, secret := range []string{s.Token, s.TrafficToken, "a-variable", "a-header"} {
			if strings.Contains(string(text), secret) {
				t.Errorf("%s has %s", text, secret)
			}
		}
		if inner, _ := vault.Decrypt(s.ID+" "+s.Owner, sealed.Sealed); strings.Contains(string(inner), derived.Token) || len(inner) == 0 {
			t.Errorf("a token that can be derived is stored: %s", inner)
		}
		if again, err := vault.Unseal(sealed); err != nil || !reflect.DeepEqual(again, s) {
			t.Error(again, err)
		}
		another, _, _ := service.OpenVault(service.VaultKey{}, nil)
		stolen := sealed
		if stolen.Owner = "b"; second(vault.Unseal(stolen)) == nil || second(another.Unseal(sealed)) == nil {
			t.Error("it opens for another tenant, or another server")
		}
	}
}
