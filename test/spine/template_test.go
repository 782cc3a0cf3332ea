//go:build linux && slow

package spine

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

func TestADamagedTemplateBoots(t *testing.T) {
	b := box.New(t)
	const memory = "640M" // no other test has this template
	s := b.Start("--memory", memory)
	ram := regexp.MustCompile(`mem-path=([^,]+)`).FindStringSubmatch(b.Read("/proc/" + strconv.Itoa(s.Machine) + "/cmdline"))
	if ram == nil {
		t.Fatal("the machine has no template")
	}
	template := filepath.Dir(ram[1])
	b.Write(filepath.Join(template, "state"), "not a machine")
	if got := b.Must("run", "--memory", memory, "--", "echo", "booted"); got != "booted" {
		t.Error(got)
	}
	if _, err := os.Stat(template); err == nil {
		t.Error("the damaged template was kept")
	}
	s.Must("git version") // a machine outlives its template
}
