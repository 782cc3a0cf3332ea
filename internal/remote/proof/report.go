package proof

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/settings"
)

const formatVersion = 1

// homesCheck names the one check that a server can be used without.
const homesCheck = "homes"

// A Report is what the account found.
type Report struct {
	Version int    `json:"version"`
	Release string `json:"release"`
	// Wall is the strongest fast one that works, if any does.
	Wall settings.Wall `json:"wall,omitempty"`
	// Homes are other users', which the account can enter.
	Homes  []string `json:"homes,omitempty"`
	Checks []Check  `json:"checks"`
}

// A Check says what was found, or a fault with its remedy.
type Check struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
	Failed bool   `json:"failed,omitempty"`
}

// Parse reads the report on the last line of what a server printed.
func Parse(output string) (r Report, err error) {
	output = strings.TrimSpace(output)
	err = json.Unmarshal([]byte(output[strings.LastIndexByte(output, '\n')+1:]), &r)
	switch {
	case r.Version > formatVersion:
		return Report{}, errors.New("the server's jetable is newer than this one; upgrade this one")
	case err != nil || len(r.Checks) == 0 || len(r.Checks) > 100 || len(r.Homes) > 1000 || !slices.Contains(append(settings.WallsWith(settings.OwnKernel), ""), r.Wall):
		return Report{}, fmt.Errorf("the server answered %.200q, which is no report", output)
	}
	r.Release = printable.Line(fmt.Sprintf("%.80s", r.Release))
	return r, nil
}

// Holds reports whether every check passed.
func (r Report) Holds() bool {
	return !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Failed })
}

// Usable is Holds, but for other users' homes, which may be open on purpose.
func (r Report) Usable() bool {
	return r.Wall != "" && !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Failed && c.Name != homesCheck })
}

// Print shows the checks as `jetable doctor` does. No text of the server's can pass for a line of its own.
func (r Report) Print(w io.Writer) {
	for _, c := range r.Checks {
		mark := "ok  "
		if c.Failed {
			mark = "FAIL"
		}
		detail := strings.ReplaceAll(printable.Text(fmt.Sprintf("%.2000s", c.Detail)), "\n", fmt.Sprintf("\n%20s", ""))
		fmt.Fprintf(w, "%s  %-13.40s %s\n", mark, printable.Line(c.Name), detail)
	}
}
