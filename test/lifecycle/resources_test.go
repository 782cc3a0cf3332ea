//go:build linux

package lifecycle

import (
	"testing"
)

func TestFullDisk(t *testing.T) {
	u := newUser(t)
	u.Must("run", "-d", "--keep", "--name", "box", "--", "sleep", "600")
	u.expect(1, "No space left on device", "exec", "box", "--", "sh", "-c", "fallocate -l 1T ~/all; dd if=/dev/zero of=$HOME/more bs=1M")
	u.Must("rm", "--force", "box")
	u.awaitNothingLeft()
}

func TestStartThatCannotFit(t *testing.T) {
	u := newUser(t)
	u.expect(125, "cannot fit", "run", "--memory", "16000G", "--", "true")
}
