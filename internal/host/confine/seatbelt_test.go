package confine

import (
	"slices"
	"strings"
	"testing"
)

func TestSeatbeltClosesTheHomeAndOpensOnlyWhatIsListed(t *testing.T) {
	rules := Rules{Read: []string{"", `/none/me/")(allow default`}, Write: []string{"/none/me/disk"}, Execute: []string{"/none/Cellar"}}
	args := rules.Seatbelt("/none/Cellar/bin/qemu", "/none/me")
	want := []string{
		"-D", "P0=/none/me", "-D", `P1=/none/me/")(allow default`, "-D", "P2=/none/Cellar", "-D", "P3=/none/me/disk", "-D", "P4=/none/Cellar/bin",
		"-p", seatbeltBase + strings.Join([]string{
			`(deny file-read-data (subpath (param "P0")))`,
			`(allow file-read-data (subpath (param "P1")))`,
			`(allow file-read-data (subpath (param "P2")))`,
			`(allow file-read-data file-write* (subpath (param "P3")))`,
			`(allow process-exec (subpath (param "P4")))`, "",
		}, "\n"),
	}
	if !slices.Equal(args, want) {
		t.Errorf("%q", args)
	}
}
