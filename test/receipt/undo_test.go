//go:build linux

package receipt

import (
	"bufio"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/sandbox/supervisor"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/tree"
)

func TestUndoAfterEverythingIsDeleted(t *testing.T) {
	b := repository(t)
	first := tree.Take(t, b.Project)
	expect(t, b.Run("run", "--", "sudo", "sh", "-c", "rm -rf ./* .[!.]*; ls -A | wc -l"), 0, "0\n", "deleted", "jetable undo")
	wrecked := tree.Take(t, b.Project)

	expect(t, b.Run("undo", "README"), 125, "-- PATH")
	expect(t, b.Run("undo", "--", "README", "typo"), 125, "restored 1 path", "typo")
	expect(t, b.Run("undo", "--redo"), 0)
	tree.Take(t, b.Project).Expect(t, wrecked)

	expect(t, b.Run("undo"), 0, "restored", "--redo")
	tree.Take(t, b.Project).Expect(t, first)
	expect(t, b.Run("undo"), 0, "nothing to undo")
	b.Host("git fsck; git diff --exit-code")

	expect(t, b.Run("undo", "--redo"), 0)
	b.Write("README", "mine")
	expect(t, b.Run("undo"), 0, "kept README: changed since")
	if b.Read("README") != "mine" || b.Read("src/twin") != "hello\n" {
		t.Error("undo overwrote the user's file, or stopped at it")
	}
}

// wreck destroys the project in every way, round after round, and says when it starts.
const wreck = `$| = 1; print "go\n";
sub put { open(my $f, $_[0], $_[1]) or return; print $f $_[2] }
sub remove_tree {
	my $p = shift; return if unlink $p;
	opendir(my $d, $p) or return; /^\.\.?$/ or remove_tree("$p/$_") for readdir $d; rmdir $p;
}
for (my $n = 0;; $n++) {
	my ($d, $file) = ("src/" . $n % 4, "src/" . $n % 4 . "/" . $n % 20 . ".txt");
	put(">", $file, "round $n"); put(">>", "README", "more"); chmod 0700, "run.sh", "big"; truncate "big", 900000 - $n;
	put(">", "tmp", $n); rename "tmp", ".git/index"; link "README", "also$n"; utime $n, $n, "run.sh";
	rename $d, "moved$n"; symlink "/", $d; unlink "link", "dangling"; rmdir "empty"; mkdir "link";
	remove_tree((".git/objects", "moved" . ($n - 1), ".git/refs", "src")[$n % 4]);
	mkdir "src";
}`

// The journal lies above the wall. Package faults kills the supervisors of machines.
func TestUndoAfterTheSupervisorIsKilled(t *testing.T) {
	b := repository(t)
	first := tree.Take(t, b.Project)
	random := rand.New(rand.NewPCG(1, 2))
	damage := map[int]bool{}
	for range 50 {
		command := b.Command("run", "--isolation", "process", "--name", "victim", "--timeout", box.Patience.String(), "--", "perl", "-e", wreck)
		out, _ := command.StdoutPipe()
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = bufio.NewReader(out).ReadString('\n')
		record, err := supervisor.ReadRecord(b.Dirs(), "victim")
		if err != nil {
			t.Fatal(err)
		}
		// The point is a number of journalled bytes, so it is as far in on a slow host as on a quick one.
		point, deadline := random.Int64N(20_000), time.Now().Add(box.Patience)
		for journalled(b, record.Receipt) <= point && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
		}
		if time.Now().After(deadline) {
			t.Error("the workload stood still")
		}
		if err := syscall.Kill(record.Supervisor, syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		_ = command.Wait()

		after := receiptOf(t, b)
		if damage[len(after.Changed)] = true; after.ExitCode != nil || after.ID != record.Receipt {
			t.Fatalf("the receipt of a crash: %+v", after)
		}
		t.Logf("killed after %d changes", len(after.Changed))
		expect(t, b.Run("undo"), 0)
		tree.Take(t, b.Project).Expect(t, first)
	}
	if len(damage) < 10 {
		t.Errorf("the kills came at too few points: %v", damage)
	}
}

func journalled(b *box.Box, id string) int64 {
	steps, _ := filepath.Glob(filepath.Join(b.Dirs().Receipts(), id, "journal/*/steps"))
	if info, err := os.Stat(steps[0]); err == nil {
		return info.Size()
	}
	return 0
}

func TestAFullDiskFailsTheWriteAndLosesNothing(t *testing.T) {
	b := repository(t)
	receipts := b.Dirs().Receipts()
	if err := os.MkdirAll(receipts, 0o700); err != nil {
		t.Fatal(err)
	}
	// The tests have a mount namespace of their own.
	if err := syscall.Mount("small", receipts, "tmpfs", 0, "size=256k"); err != nil {
		t.Fatal(err)
	}
	defer syscall.Unmount(receipts, syscall.MNT_DETACH) //nolint:errcheck // The namespace ends with the tests.
	first := tree.Take(t, b.Project)
	expect(t, b.Run("run", "--", "sh", "-c", "chmod +w big; echo lost >big; rm big; echo fits >README"), 0, "No space left")
	if len(b.Read("big")) != 1_000_000 || !slices.Contains(receiptOf(t, b).Changed, change{"README", "modified", false}) {
		t.Error("the file that could not be saved was changed, or the one that could was not")
	}
	expect(t, b.Run("undo"), 0)
	tree.Take(t, b.Project).Expect(t, first)
}
