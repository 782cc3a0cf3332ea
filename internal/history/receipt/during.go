package receipt

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/history/journal"
)

var turnRange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{1,9})?(?:\s*(-|–|\.\.)\s*(\d{1,9})?)?$`) })

// During returns the spans of some turns, which are written as in "2", "2-4", "2..4", "3-" or "1,3".
func (r *Receipt) During(numbers string) (spans []journal.Span, err error) {
	turns, err := r.Turns()
	if err := cmp.Or(err, r.CheckTurns()); err != nil {
		return nil, err
	}
	for part := range strings.SplitSeq(numbers, ",") {
		match := turnRange().FindStringSubmatch(strings.TrimSpace(part))
		if match == nil || match[1] == "" {
			return nil, fmt.Errorf("%.80q names no turn; write a number or a range, such as 2, 2-4 or 3-", numbers)
		}
		first, _ := strconv.Atoi(match[1])
		last := first
		if match[3] != "" {
			last, _ = strconv.Atoi(match[3])
		} else if match[2] != "" {
			last = max(first, len(turns)-1)
		}
		if last < first {
			return nil, fmt.Errorf("the range %s runs backwards; write %d-%d", match[0], last, first)
		} else if last >= len(turns) {
			return nil, fmt.Errorf("receipt %s has no turn %d, since its last is %d; `jetable turns %[1]s` lists them", r.ID, last, len(turns)-1)
		}
		for _, t := range turns[first : last+1] {
			spans = append(spans, t.Spans...)
		}
	}
	return spans, nil
}
