package qemu

import (
	"errors"
	"strings"
	"testing"
)

func TestAGuestCannotChooseWhereThePreambleEnds(t *testing.T) {
	const number, another = "\x00\x00\x00\x02", "\x00\x00\x00\x05"
	const end = endOfMemory + number
	const preamble = format + "board\x01" + number + memoryName + end + "\x02firmware" + end
	const devices = deviceSection + "one whose last field is 16" + endOfMemory + another + deviceSection + "the next"
	if got, err := Preamble(strings.NewReader(preamble + devices)); err != nil || string(got) != preamble {
		t.Errorf("got %q, %v", got, err)
	}
	for name, state := range map[string]string{
		"in the firmware": strings.Replace(preamble, "firmware", end+devices, 1) + devices,
		"in a device":     preamble + devices + end + devices,
		"cut short":       preamble,
		"empty":           "",
	} {
		if _, err := Preamble(strings.NewReader(state)); !errors.Is(err, ErrOpaque) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzPreamble(f *testing.F) {
	f.Add(format + "0002" + memoryName + endOfMemory + "0002" + deviceSection)
	f.Fuzz(func(t *testing.T, state string) {
		if got, err := Preamble(strings.NewReader(state)); err == nil && !strings.HasPrefix(state, string(got)+deviceSection) {
			t.Errorf("%q is not followed by a device", got)
		}
	})
}
