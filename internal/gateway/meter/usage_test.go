package meter

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestLongArraysTakeLittleMemory(t *testing.T) {
	array := "[" + strings.Repeat("{},", 100_000) + "{}]"
	for _, shape := range []string{`%s`, `{"choices":%s}`, `{"usage":{"iterations":%s}}`, `{"usage":{"iterations":[{"iterations":%s}]}}`} {
		data := fmt.Appendf(nil, shape, array)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		new(reading).add(data)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 8*uint64(len(data)) {
			t.Errorf("%s: %d bytes took %d", shape, len(data), used)
		}
	}
}

func TestOnlyTheNeededKeysOfARequestAreKept(t *testing.T) {
	var fields map[field]json.RawMessage
	err := json.Unmarshal([]byte(`{"a":1,"mod\u0065l":"m","b":2,"Model":"x","background":true,"c":3}`), &fields)
	if err != nil || len(fields) != 3 || string(fields["model"]) != `"m"` || string(fields["background"]) != "true" {
		t.Errorf("got %s, %v", fields, err)
	}
}
