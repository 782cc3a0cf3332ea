// Package confine limits what one thread, and the processes that it starts, can
// reach. It is a second line of defence, behind QEMU's devices and the share's
// own checks, and uses Landlock where the kernel has it. On macOS only a child is
// confined, by Seatbelt.
//
// The Landlock library restricts every thread of a program. The supervisor
// needs one that does not, since its gateway must still reach the network.
package confine

// Rules list the files and folders that stay within reach. One that does not exist is left out.
type Rules struct {
	Read, Write []string
	// Execute is for programs and their libraries, which can also be read.
	Execute []string
}

// Call runs f under the rules, on a thread of its own that ends with it. That
// thread cannot connect to or listen on any socket either, as far as the kernel
// can forbid it. Goroutines that f starts are not confined.
//
// If the kernel has Landlock and the rules cannot be applied, f is not run.
func Call(rules Rules, f func() error) error {
	result := make(chan error)
	go func() {
		err := restrictThread(rules)
		if err == nil {
			err = f()
		}
		result <- err
	}()
	return <-result
}

// Outside runs f unconfined, for confined code that must look at a file elsewhere.
func Outside(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}
