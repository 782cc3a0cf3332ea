//go:build !linux

package share

// There is no notifier here, so every listed folder is polled: kqueue needs a
// descriptor for each file, and FSEvents needs cgo.
type notifier struct{}

func newNotifier() *notifier { return nil }

func (*notifier) add(int) int     { return 0 }
func (*notifier) spares(int) bool { return false }
func (*notifier) misses(int) bool { return true }
func (*notifier) remove(int)      {}
func (*notifier) close()          {}
func (*notifier) release()        {}
func (*notifier) listen(*watcher) {}
