// Package version says which release of jetable this is.
package version

import "runtime/debug"

// stamped is set by the linker in `make dist`.
var stamped string

// String returns the release's version, or that of the module as Go knows it, or "(devel)".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
