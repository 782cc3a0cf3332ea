//go:build linux && !amd64

package guest

func stopIntervalTimer() {}
