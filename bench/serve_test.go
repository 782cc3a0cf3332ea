//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/host/hostmem"
	"github.com/jetable/jetable/internal/serve/service/local"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/sdk"
)

func init() { needs = append(needs, sdk.Install) }

// orFewer is n, or with -short just enough to see that the benchmark works.
func orFewer(n int) int {
	if testing.Short() {
		return max(n/50, 5)
	}
	return n
}

// For each template whose name it reads, this prints the milliseconds from create to the first output.
const timeCreates = `
import { Sandbox } from 'e2b'
import { createInterface } from 'node:readline'
for await (const template of createInterface({ input: process.stdin })) {
  let took
  const start = performance.now()
  const sandbox = await Sandbox.create(template)
  await sandbox.commands.run('echo hello', { onStdout: () => { took ??= performance.now() - start } })
  await sandbox.kill()
  console.log(took)
}`

// creator returns a function that gives the seconds from a create to its first output.
func creator(t *testing.B, s *sdk.Server, template string) func() float64 {
	node := s.Node(timeCreates)
	node.Stderr = os.Stderr
	in, _ := node.StdinPipe()
	out, _ := node.StdoutPipe()
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = in.Close(), node.Wait() })
	answers := bufio.NewScanner(out)
	return func() float64 {
		_, _ = fmt.Fprintln(in, template)
		answers.Scan()
		took, err := strconv.ParseFloat(answers.Text(), 64)
		if err != nil {
			t.Fatal(err)
		}
		return took / 1000
	}
}

func BenchmarkServeCreate(t *testing.B) {
	b := box.New(t)
	s := sdk.Serve(t, b, "--pool", "1")
	create := creator(t, s, "base")
	var ours, theirs []float64
	for range 2 + orFewer(21) {
		s.AwaitPool(t, 1) // so that neither shares the processors with its filling
		theirs = append(theirs, medians(1, func() { b.Must("run", "--", "true") })[0].Seconds())
		time.Sleep(2 * time.Second) // as a sandbox would wait in the pool
		ours = append(ours, create())
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times[2:]))[len(times[2:])/2] } // two fill the caches
	figure{what: "SDK create to first output, from the pool", unit: "s", ours: median(ours), peer: "jetable run -- true", theirs: median(theirs), atMost: 0.5}.print()
}

func BenchmarkServeLive(t *testing.B) {
	n := orFewer(150)
	s := sdk.Serve(t, box.New(t), "--pool", "0", "--max-sandboxes", strconv.Itoa(n))
	before, start := hostmem.Read().Free, time.Now()
	slowest := s.Run(t, fmt.Sprintf(`
import assert from 'node:assert/strict'
import { Sandbox } from 'e2b'
const all = []
while (all.length < %d) all.push(await Sandbox.create({ timeoutMs: 3600_000 }))
let slowest = 0
for (const sandbox of all) {
  const start = performance.now()
  assert.equal((await sandbox.commands.run('echo $HOSTNAME')).stdout.trim(), sandbox.sandboxId)
  slowest = Math.max(slowest, performance.now() - start)
}
console.log((slowest / 1000).toFixed(2))`, n))
	fmt.Printf("%d live sandboxes, each started and answering, in %.0f s: %d MiB of memory each; the slowest answer took %s s\n",
		n, time.Since(start).Seconds(), (before-hostmem.Read().Free)>>20/int64(n), slowest)
}

// A footprint is what a server holds of this computer.
type footprint struct{ processes, descriptors, files, bytes int64 }

func footprintOf(s *sdk.Server) (f footprint) {
	server := strconv.Itoa(s.Command.Process.Pid)
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		environment, _ := os.ReadFile(dir + "/environ")
		stat, _ := os.ReadFile(dir + "/stat")
		descriptors, _ := filepath.Glob(dir + "/fd/*")
		_, fields, _ := strings.Cut(string(stat), ") ")
		if bytes.Contains(environment, []byte("HOME="+s.Box.Home+"\x00")) || strings.HasPrefix(fields, "Z "+server+" ") ||
			slices.ContainsFunc(descriptors, func(link string) bool { // as QEMU, which has no variables, has its disk
				target, _ := os.Readlink(link)
				return strings.HasPrefix(target, s.Box.Home)
			}) {
			f.processes, f.descriptors = f.processes+1, f.descriptors+int64(len(descriptors))
		}
	}
	_ = filepath.WalkDir(local.Home(s.Box.Dirs()).State, func(path string, entry fs.DirEntry, err error) error {
		if path == local.Home(s.Box.Dirs()).Receipts() { // which are to stay
			return fs.SkipDir
		}
		if f.files++; err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				f.bytes += info.Size()
			}
		}
		return nil
	})
	return f
}

func BenchmarkServeCycles(t *testing.B) {
	s := sdk.Serve(t, box.New(t), "--pool", "0") // so that every sandbox is one of the cycles'
	cycle := func(n int) {
		s.Run(t, fmt.Sprintf(`
import { Sandbox } from 'e2b'
let left = %d
await Promise.all([1, 2].map(async () => {
  while (left-- > 0) {
    const sandbox = await Sandbox.create()
    await sandbox.commands.run('echo hello > note')
    await sandbox.kill()
  }
}))`, n))
	}
	cycle(2) // which makes what is made once
	time.Sleep(2 * time.Second)
	n, before, start := orFewer(500), footprintOf(s), time.Now()
	for done := 0; done < n; done += 50 { // each part is well within a script's time
		cycle(min(50, n-done))
	}
	took := time.Since(start)
	time.Sleep(2 * time.Second)
	after := footprintOf(s)
	fmt.Printf("%d create-run-kill cycles, two at a time, in %.0f s: before %+v, after %+v\n", n, took.Seconds(), before, after)
	if after != before || after.processes != 1 {
		t.Error("something was left behind")
	}
}
