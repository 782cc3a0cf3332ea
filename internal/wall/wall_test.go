package wall

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/internal/wall/driver"
)

func TestEachWallsDriverHasWhatItsEntrySays(t *testing.T) {
	if len(drivers) != len(settings.Walls()) {
		t.Errorf("%d drivers for %v", len(drivers), settings.Walls())
	}
	for _, name := range settings.Walls() {
		d := drivers[name]["linux"]
		_, keeps := d.(driver.Persister)
		_, tries := d.(driver.Trier)
		if d == nil || keeps != name.Has(settings.Saves) || !tries && !name.Has(settings.Boots) {
			t.Errorf("%s: %T keeps: %t, tries: %t", name, d, keeps, tries)
		}
	}
}

func TestAnUnknownWallIsRefused(t *testing.T) {
	s := settings.Defaults()
	s.Isolation = "moat"
	if _, err := Check(driver.Request{Settings: s}); err == nil || !strings.Contains(err.Error(), `does not know the "moat" wall`) {
		t.Error(err)
	}
}

func TestAStoredPlanThatNamesNoWallCanBeKept(t *testing.T) {
	var plan driver.Plan
	err := json.Unmarshal([]byte(`{"image":{"id":"a"},"cpus":2,"memory":1024,"disk":2048,"accel":"tcg","guest":"/g","uid":7,"gid":8}`), &plan)
	if err != nil || plan.Image.ID != "a" || plan.Disk != 2048 || plan.UID != 7 || plan.AwaitsShare {
		t.Fatalf("%+v: %v", plan, err)
	}
	if _, err := Persister(plan); err != nil {
		t.Error(err)
	}
}
