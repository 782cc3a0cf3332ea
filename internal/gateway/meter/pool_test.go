package meter

import (
	"strings"
	"testing"
)

func TestAPoolHasOneLimit(t *testing.T) {
	pool := t.TempDir()
	join := func(name string) *Meter {
		m, _ := newMeter(t, Limits{USD: 1})
		if err := m.Share(pool, name); err != nil {
			t.Fatal(err)
		}
		return m
	}
	a, b := join("a"), join("b")
	a.charge(10, 0.5)
	if b.charge(20, 0.25); a.exhausted() != nil || Pooled(pool) != (Spent{30, 0.75}) {
		t.Fatalf("the pool has spent %+v: %v", Pooled(pool), a.exhausted())
	}
	b.charge(0, 0.25)
	for _, m := range []*Meter{a, b, join("late")} {
		if _, err := m.Begin(post("/v1/messages", `{"model":"claude-opus-4-1"}`), "api.anthropic.com", "KEY"); err == nil || !strings.Contains(err.Error(), "is spent") {
			t.Errorf("a call past the limit: %v", err)
		}
	}
}
