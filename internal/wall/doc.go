// Package wall starts the guest program behind the walls that are not a virtual
// machine, and hands back its streams. All that comes over them is hostile.
package wall
