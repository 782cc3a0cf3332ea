//go:build slow

package journal_test

import "testing"

func TestALargeLogThatBothWriteIsStoredOnce(t *testing.T) { appendInTurns(t, 20<<20, 25e6) }
