package qemu

import (
	"strings"
	"testing"
)

func TestTryRunsAndRestoresAGuest(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		if err := Try(t.Context(), arch, TCG); err != nil {
			t.Error(arch, err)
		}
	}
	if err := Try(t.Context(), "amd64", "absent"); err == nil || !strings.Contains(err.Error(), "does not run with absent") {
		t.Error(err)
	}
}
