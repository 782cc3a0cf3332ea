//go:build !linux

package job

// beingWritten cannot tell here, so only the time that a file stays unchanged counts.
func beingWritten(string) bool { return false }
