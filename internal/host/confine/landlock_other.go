//go:build !linux

package confine

// Available reports whether Call confines anything here.
func Available() bool { return false }

func restrictThread(Rules) error { return nil }
