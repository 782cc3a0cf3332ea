//go:build linux

package share

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
)

// fingerprint is a script that sums up the current folder.
const fingerprint = `find . -mindepth 1 \( -type d -printf '%p %m\n' -o -printf '%p %m %l %T@\n' \) | LC_ALL=C sort | cksum
	find . -type f | LC_ALL=C sort | xargs cat | cksum`

func TestRulesHoldAgainstRoot(t *testing.T) {
	b := box.New(t)
	reference := filepath.Join(filepath.Dir(b.Project), "reference")
	for _, file := range []string{"app/.env", "app/code", "node_modules/host/index.js", "vendor/code", reference + "/manual"} {
		b.Write(file, "dummy-"+filepath.Base(file))
	}
	b.Host("git init -q; git add app/code; git commit -qm first")
	untouched := "for dir in node_modules vendor " + reference + "; do (cd $dir; " + fingerprint + "); done"
	before := b.Host(untouched)
	sandbox := b.Start("--offline", "--guest-disk", "--guest-only", "node_modules", "--share", reference+":ro", "--share", "vendor:ro")
	run := scenes(t, b, sandbox)
	asRoot := func(s scene, script string) string {
		return s.guest("cd ..; sudo bash -e <<'END'\n" + fails + script + "\nEND")
	}

	run("a hidden file", func(s scene) {
		attempts := `cat app/.env 2>&1 | grep -q "No such file"; fails ln app/.env link; ln -sf app/.env symlink; fails cat symlink; rm symlink
			fails mv app moved; fails rm app/.env; fails cp app/code app/.env; fails mv app/code app/.env; ls -A app`
		box.Equal(s, asRoot(s, attempts), "code")
		s.host("echo edited > ../temp; mv ../temp ../app/.env; touch arrived")
		s.soon("test -e arrived")
		box.Equal(s, asRoot(s, attempts), "code")
		s.guest("cd ..; echo more >> app/code; git commit -qam second; git add -A app; git commit -q --allow-empty -m third")
		box.Equal(s, s.host("cd ..; cat app/.env; git ls-tree -r --name-only HEAD"), "edited\napp/code")
	})

	run("read-only folders", func(s scene) {
		box.Equal(s, asRoot(s, `for dir in vendor `+reference+`; do
				mount -o remount,bind,rw $dir; cat $dir/*; fails touch $dir/new; fails truncate -s 0 $dir/*; fails rm $dir/*
			done
			umount vendor; fails touch vendor/code; fails mv vendor moved`), "dummy-codedummy-manual")
	})

	run("a guest-only folder", func(s scene) {
		box.Equal(s, s.guest(`cd ..; test ! -e node_modules; mkdir -p node_modules/host app/node_modules/x; echo guest > node_modules/host/index.js
			cat node_modules/host/index.js; test "$(stat -c %d node_modules app/node_modules/x /var/lib | uniq | wc -l)" = 1`), "guest")
		s.host("test ! -e ../app/node_modules")
	})

	if result := sandbox.Stop(); strings.Count(result.Stderr, "hid app/.env") != 1 {
		t.Errorf("want one line about the hidden file: %v", result)
	}
	box.Equal(t, b.Host(untouched), before)
}

func TestUndoAndReview(t *testing.T) {
	const work = `mv src lib; echo more >> lib/a; ln lib/a twin; chmod +x twin; rm link; mkdir link; sed -i s/2/3/ lib/deep/b
		mkdir -p new/empty; touch -d 2021-01-01 twin lib/deep/b; git add -A; git commit -qm second`
	const list = `find . -name .git -prune -o -printf '%p %y %m %l\n' | LC_ALL=C sort; cat twin lib/a lib/deep/b; git log --format=%s; git status --porcelain`
	results := map[bool]string{}
	for _, review := range []bool{false, true} {
		b := box.New(t)
		b.Host("git init -q; mkdir -p src/deep; echo 1 > src/a; echo 2 > src/deep/b; ln -s src/a link; git add .; git commit -qm first; echo 4 > untracked")
		before := b.Host(fingerprint)
		if review {
			b.Must("run", "--offline", "--review", "--", "bash", "-ec", work)
			box.Equal(t, b.Host(fingerprint), before)
			b.Must("apply", "--yes")
			results[review] = b.Host("export GIT_OPTIONAL_LOCKS=0; " + list)
		} else {
			sandbox := b.Start("--offline")
			sandbox.Must(work)
			results[review] = b.Host("export GIT_OPTIONAL_LOCKS=0; " + list)
			box.Equal(t, sandbox.Must("sudo find . -mindepth 1 -delete; ls -A"), "")
			sandbox.Stop()
		}
		b.Must("undo")
		box.Equal(t, b.Host(fingerprint), before)
	}
	box.Equal(t, results[true], results[false])
}
