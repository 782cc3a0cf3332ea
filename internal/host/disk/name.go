package disk

import (
	"crypto/sha256"
	"fmt"
)

// NameFor makes a file name of any text. Stored files have such names, so it must not change.
func NameFor(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }
