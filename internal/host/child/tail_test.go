package child

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheCauseOutlastsItsRepeats(t *testing.T) {
	var tail Tail
	fmt.Fprint(&tail, "[    0.01] ACPI: no ", "tables\r\n")
	for i := range 3000 {
		fmt.Fprintf(&tail, "[ %4d.123] /dev/vda: Can't lookup blockdev\r\n", i)
	}
	fmt.Fprint(&tail, "the end")
	if got := tail.String(); got != "[    0.01] ACPI: no tables\n[    0.123] /dev/vda: Can't lookup blockdev (3000 times)\nthe end" {
		t.Errorf("%q", got)
	}
}

func TestALongOutputKeepsBothEnds(t *testing.T) {
	var tail Tail
	for i := range 1000 {
		fmt.Fprintln(&tail, "line", i)
	}
	if got := tail.String(); !strings.HasPrefix(got, "line 0\n") || !strings.Contains(got, "line 11\n(940 more lines)\nline 952\n") || !strings.HasSuffix(got, "line 999") {
		t.Error(got)
	}
}

func FuzzTail(f *testing.F) {
	f.Add([]byte("[ 1.0] a\r\n[ 2.0] a\nb"), 3)
	f.Add([]byte(strings.Repeat("x", 1000)), 100)
	f.Fuzz(func(t *testing.T, printed []byte, times int) {
		var tail Tail
		for range times % 200 {
			if n, err := tail.Write(printed); n != len(printed) || err != nil {
				t.Fatal(n, err)
			}
		}
		if size := len(tail.String()); size > 32<<10 {
			t.Fatal(size)
		}
	})
}
