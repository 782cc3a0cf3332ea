package hostmem

import "os"

// Read looks at the computer now.
func Read() Memory { return fromFiles(os.DirFS("/")) }
