//go:build linux

package share

import (
	"bufio"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
)

func TestManyOperations(t *testing.T) {
	b := box.New(t).Quickly(settings.Container)
	run := scenes(t, b, b.Start("--offline", "--share", tools()+":ro"))

	run("posixtest", func(s scene) {
		// docs/share.md gives the reasons for the exceptions.
		out := s.guest(tools() + "/posix -test.v -test.skip '^FcntlFlockLocksFile$'")
		var skipped []string
		for _, match := range regexp.MustCompile(`(?m)^--- SKIP: (\w+)`).FindAllStringSubmatch(out, -1) {
			skipped = append(skipped, match[1])
		}
		slices.Sort(skipped)
		box.Equal(s, strings.Join(skipped, " "), "Tmpfile")
		if passed := strings.Count(out, "--- PASS"); passed < 25 {
			s.Errorf("only %d passed:\n%s", passed, out)
		}
	})

	run("a burst of small files", func(s scene) {
		s.guest(`python3 -c 'if 1:
			import os
			for i in range(300):
				with open(f"f{i}", "w") as f: f.write(f"{i}\n")
			kept = os.open("f250", os.O_RDONLY); os.posix_fadvise(kept, 0, 0, os.POSIX_FADV_DONTNEED)
			for i in range(100, 300): os.unlink(f"f{i}")
			assert os.read(kept, 9) == b"250\n"
			for i in range(60): os.makedirs(f"d/{i}/e")
			open("d/59/e/full", "w").close()
			for i in range(60):
				try: os.rmdir(f"d/{i}/e"); os.rmdir(f"d/{i}"); os.mkdir(f"d/{i}"); os.rmdir(f"d/{i}")
				except OSError as e: assert (i, e.strerror) == (59, "Directory not empty")
			for i in range(100):
				with open(f"g{i}", "w") as f: f.write("last")'`)
		const list = "stat -c '%n %s %y' . * | LC_ALL=C sort; cat f99 g99"
		onHost := s.host(list)
		box.Equal(s, s.guest(list), onHost)
		box.Equal(s, s.host("ls | wc -l; ls d; cat f99 g99"), "201\n59\n99\nlast")
	})
}

func TestARealFileSystem(t *testing.T) {
	b := box.New(t)
	run := scenes(t, b, b.Start("--offline", "--share", tools()+":ro"))

	run("modes", func(s scene) {
		box.Equal(s, s.guest(fails+`echo 'echo ran' > s.sh; fails ./s.sh; chmod +x s.sh; ./s.sh; df . > /dev/null
			(umask 0; touch open); echo kept > locked; chmod 444 locked; fails tee locked < /dev/null`), "ran")
		box.Equal(s, s.host("stat -c %a s.sh open locked; cat locked; git init -q; git add s.sh; git ls-files -s | cut -c1-6"), "755\n666\n444\nkept\n100755")
	})

	run("locks", func(s scene) {
		s.guest(fails + `exec 3> f; flock 3; fails flock -n f true; flock -u 3; flock -n f true
			python3 -c 'if 1:
				import fcntl, os
				f = open("f", "w"); fcntl.lockf(f, fcntl.LOCK_EX)
				if os.fork() == 0:
					try: fcntl.lockf(open("f", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
					except OSError: os._exit(0)
					os._exit(1)
				assert os.wait()[1] == 0'`)
	})

	run("files deleted while open, mmap and SQLite", func(s scene) {
		s.guest(`python3 -c 'if 1:
			import mmap, os, sqlite3
			def replace(name):
				open("other", "w").close(); os.rename("other", name)
			for remove in os.unlink, replace:
				with open("f", "w") as f: f.write("first")
				fd = os.open("f", os.O_RDWR); remove("f")
				with open("f", "w") as f: f.write("new")
				os.pwrite(fd, b"F", 0); os.ftruncate(fd, 4); os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
				assert (os.fstat(fd).st_size, os.fstat(fd).st_nlink, os.pread(fd, 9, 0)) == (4, 0, b"Firs")
				os.close(fd)
			with open("f", "r+b") as f, mmap.mmap(f.fileno(), 0) as m: m[0:1] = b"N"
			db = sqlite3.connect("db"); db.executescript("pragma journal_mode=wal; create table t(x); insert into t values(7)"); db.close()
			assert sqlite3.connect("db").execute("select x from t").fetchone() == (7,)'`)
		box.Equal(s, s.host("ls -A | grep -v '^db-'; cat f"), "db\nf\nNew")
	})

	run("symlinks deleted while in use", func(s scene) { // as when one is replaced during another program's open
		s.host("ln -s old theirs0; ln -s old theirs1")
		s.soon("test -h theirs0 -a -h theirs1")
		s.guest(`python3 -c 'if 1:
			import os
			def replace(name):
				os.symlink("new", "other"); os.rename("other", name)
			for i, remove in enumerate([os.unlink, replace]):
				os.symlink("old", f"ours{i}")
				for name in f"ours{i}", f"theirs{i}":
					fd = os.open(name, os.O_PATH | os.O_NOFOLLOW); remove(name)
					assert os.readlink("", dir_fd=fd) == "old"'`)
	})

	run("hard links", func(s scene) {
		box.Equal(s, s.guest("echo 1 > a; ln a b; mv a c; echo 2 >> b; cat c; stat -c %h c"), "1\n2\n2")
		box.Equal(s, s.host("test b -ef c; cat c"), "1\n2")
	})

	run("odd names", func(s scene) {
		const list = "find . -mindepth 1 -print0 | LC_ALL=C sort -z | od -c"
		s.guest(fails + `touch -- $'new\nline' $'\xff\xfe' ' ' -dash 'back\slash' é $'e\xcc\x81' É "$(printf %0255d 0)"; fails touch "$(printf %0256d 0)"
			mkfifo pipe; (echo through > pipe &); grep -q through pipe; rm pipe`)
		box.Equal(s, s.host(list), s.guest(list))
	})

	run("a file over 4 GiB", func(s scene) {
		s.guest("truncate -s 5G big; echo guest >> big")
		box.Equal(s, s.host("stat -c %s big; tail -c 6 big; echo host >> big"), "5368709126\nguest")
		s.soon(`test "$(tail -c 11 big)" = $'guest\nhost'`)
		s.guest("rm big")
	})

	run("host edits raise file events", func(s scene) {
		s.host("mkdir src; echo 0 > src/file")
		s.soon("test -d src")
		watcher := s.sandbox.Command("python3 " + tools() + "/watch.py " + s.dir + "/src")
		pipe, _ := watcher.StdoutPipe()
		if err := watcher.Start(); err != nil {
			s.Fatal(err)
		}
		lines, count := bufio.NewScanner(pipe), 0
		for _, step := range [][2]string{
			{"true", "ready"},
			{"echo 1 1<> src/file", "close_write file 1"},
			{"echo 2 > temp; mv temp src/file", "close_write file 2"},
			{"echo 3 > src/new", "create new"},
			{"rm src/file", "delete file"},
			{"mkdir src/dir", "create dir"},
			{"rmdir src/dir", "delete dir"},
			{"sleep 1; touch src/stop", "the end"},
		} {
			s.host(step[0])
			hung := time.AfterFunc(time.Minute, func() { _ = watcher.Process.Kill() })
			for lines.Scan() && lines.Text() != step[1] {
				count++
			}
			if !hung.Stop() {
				s.Fatalf("no event %q", step[1])
			}
		}
		if err := watcher.Wait(); err != nil || count > 12 {
			s.Errorf("%d further events, %v", count, err)
		}
		box.Equal(s, s.host("ls src; cat src/new"), "new\nstop\n3")
	})

	run("the host replaces what the guest has cached", func(s scene) {
		s.host("mkdir -p a/deep c; echo 1 > a/deep/f; echo 1 > b; ln -s 1 l; echo 1 > m; echo 1 > same; touch -d 2020-01-01 same")
		s.soon("cat a/deep/f b m same && ls c && readlink l && ! test -e z")
		s.host("mv a z; rm b; mkdir b; rmdir c; echo 2 > c; ln -sfn 2 l; chmod 700 m; echo 2 1<> same; touch -d 2020-01-01 same")
		const list = `find . -mindepth 1 -printf '%p %y %m %l\n' | LC_ALL=C sort; cat z/deep/f c same`
		s.soon(`test "$(` + list + `)" = '` + s.host(list) + `'`)
	})
}
