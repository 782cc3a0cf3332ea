//go:build linux

package guest

func prepareShare() error { return nil }
func syncShare() error { return nil }
func attachShare(account, []string) error { return nil }
