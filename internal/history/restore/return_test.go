package restore

import (
	"testing"

	"github.com/jetable/jetable/internal/history/receipt"
)

func TestEachFormatOfAReturnOpens(t *testing.T) {
	way, err := LastReturn(&receipt.Receipt{Dir: "testdata/return-1"})
	if err != nil || way == nil || way.Snapshot != "before-restore-2" || way.Taken.Nanosecond() != 1 {
		t.Errorf("%+v, %v", way, err)
	}
}
