package cli

import (
	"fmt"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/settings"
)

// doctorAgent lists what an agent would take along from this computer, what it would not, and why.
func (a *app) doctorAgent(flags *settings.Flags) error {
	chosen, err := a.settings(flags)
	if err != nil {
		return err
	}
	items, err := a.here().Survey(chosen)
	if err != nil {
		return err
	}
	for _, came := range []bool{true, false} {
		lines := []string{map[bool]string{true: "Comes along", false: "\nStays behind"}[came]}
		for _, item := range items {
			if item.Came == came {
				lines = append(lines, "  "+printable.Line(strings.TrimSuffix(item.What+": "+item.Why, ": ")))
			}
		}
		if len(lines) == 1 {
			lines[0] += ": nothing"
		}
		fmt.Println(strings.Join(lines, "\n"))
	}
	return nil
}
