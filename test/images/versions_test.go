//go:build linux

package images

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// versions returns those of a name as "1 *2", where the star marks the current one.
func versions(t *testing.T, b *box.Box, name string) string {
	t.Helper()
	var rows []struct {
		Version int
		Current bool
	}
	if err := json.Unmarshal([]byte(b.Must("image", "ls", "--json", name)), &rows); err != nil {
		t.Fatal(err)
	}
	var list []string
	for _, row := range rows {
		list = append(list, fmt.Sprint(map[bool]string{true: "*"}[row.Current], row.Version))
	}
	return strings.Join(list, " ")
}
