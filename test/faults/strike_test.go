//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jetable/jetable/test/fixture/box"
)

// A victim is what a fault strikes.
type victim string

const (
	nobody     victim = "nobody" // for timing a command
	cli        victim = "CLI"
	supervisor victim = "supervisor"
	qemu       victim = "QEMU"
	disk       victim = "disk"
	power      victim = "power"
)

// A storage holds a test's projects and jetable's state, and deals the faults that strike those.
type storage interface {
	newBox(*testing.T) *box.Box
	// fail deals the trial's fault, and ended is told when the command that met it has ended.
	fail(*trial)
	ended(*trial)
}

// A trial is one fault, and the checks after it.
type trial struct {
	*box.Box
	t      *testing.T
	random *rand.Rand
	disk   storage
	victim victim
	// point is how far into its usual time the command is struck, from 0 to 1.
	point float64
	// usual is that time.
	usual time.Duration

	// struck is set if the command was still running then. Otherwise took says how long it ran.
	struck bool
	took   time.Duration
}

// ready is the line with which a guest starts the clock.
const ready = "ready"

// strike runs jetable, and deals the fault.
func (tr *trial) strike(args ...string) box.Result {
	tr.t.Helper()
	command := tr.Command(args...)
	stdout := &firstWrite{happened: make(chan struct{})}
	var stderr bytes.Buffer
	command.Stdout, command.Stderr = stdout, &stderr
	if err := command.Start(); err != nil {
		tr.t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = command.Wait()
		close(ended)
	}()
	// wait reports whether the command is still running after that time.
	wait := func(d time.Duration) bool {
		select {
		case <-ended:
			return false
		case <-time.After(d):
			return true
		}
	}
	if strings.Contains(args[len(args)-1], "echo "+ready) {
		select {
		case <-stdout.happened:
		case <-ended:
		}
	}

	began := time.Now()
	defer tr.disk.ended(tr)
	for running := wait(time.Duration(tr.point * float64(tr.usual))); running && tr.victim != nobody; running = wait(time.Millisecond) {
		if tr.struck = tr.deal(command.Process.Pid); tr.struck {
			break
		}
	}
	if wait(box.Patience / 5) {
		tr.t.Fatalf("jetable %s hangs; the processes are %v", args[0], processes())
	}
	tr.took = time.Since(began)
	r := box.Result{Stdout: stdout.text.String(), Stderr: stderr.String(), Status: command.ProcessState.ExitCode()}
	if (tr.victim == cli || tr.victim == power) && r.Status != -1 {
		tr.struck = false // it had just ended
	}
	tr.t.Logf("jetable %s, struck: %v, status %d: %.400s", args[0], tr.struck, r.Status, r.Stderr)
	if !tr.struck && r.Status != 0 || r.Status > 0 && r.Stderr == "" || strings.Contains(r.Stderr, "goroutine ") {
		tr.t.Fatalf("jetable %s must succeed, or say why not: %v", args[0], r)
	}
	return r
}

// deal reports whether the victim was there.
func (tr *trial) deal(cliPid int) bool {
	switch tr.victim {
	case cli:
		return unix.Kill(cliPid, unix.SIGKILL) == nil
	case disk, power:
		tr.disk.fail(tr)
		return true
	}
	for _, p := range processes() {
		if tr.victim == supervisor && p.name == "jetable-supervisor" || tr.victim == qemu && strings.Contains(p.name, "qemu-system") {
			return unix.Kill(p.pid, unix.SIGKILL) == nil
		}
	}
	return false
}

type firstWrite struct {
	text     bytes.Buffer
	once     sync.Once
	happened chan struct{}
}

func (w *firstWrite) Write(p []byte) (int, error) {
	w.once.Do(func() { close(w.happened) })
	return w.text.Write(p)
}

// A phase is a command to strike.
type phase struct {
	name string
	// share is its part of all the faults, in hundredths.
	share   int
	victims []victim
	// guess stands for its usual time in the sample, which does not measure that.
	guess time.Duration
	// prepare returns the trial of one fault. The trials of a phase have one Box.
	prepare func(*testing.T, *box.Box) func(*trial)
}

// run deals the phase's share of all faults. One that comes too late is checked all the same, and dealt again sooner.
func (p phase) run(t *testing.T, d storage, all int, stream uint64) (struck int) {
	b := d.newBox(t)
	try := p.prepare(t, b)
	attempt := func(name string, tr trial) trial {
		if !t.Run(name, func(t *testing.T) {
			tr.Box, tr.t, tr.disk = b.For(t), t, d
			try(&tr)
		}) {
			t.Fatalf("to repeat it: go test -tags slow ./test/faults -run %s -faults %d -cuts %d -seed %d", t.Name(), *faults, *cuts, *seed)
		}
		return tr
	}
	usual := p.guess
	if all > sample {
		usual = attempt("timing", trial{victim: nobody, random: rand.New(rand.NewPCG(*seed, stream))}).took
	}
	for n, share := uint64(0), (all*p.share+99)/100; struck < share && n < uint64(2*share); n++ {
		for again := 0; again < 6; again++ {
			random := rand.New(rand.NewPCG(*seed, stream<<32|n))
			tr := trial{random: random, victim: p.victims[(*seed+stream+n)%uint64(len(p.victims))], point: random.Float64(), usual: usual >> again}
			if tr = attempt(fmt.Sprintf("%d_%s_at_%.0f%%", n, tr.victim, 100*tr.point), tr); tr.struck {
				struck++
				break
			}
			usual = min(usual, tr.took)
		}
	}
	return struck
}
