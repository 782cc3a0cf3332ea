//go:build linux

package git

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheUsersSetUpComesAlong(t *testing.T) {
	b := newBox(t)
	b.Host(`mkdir -p ~/.config/git; echo scratch >~/.config/git/ignore; echo '*.txt text' >~/attributes; echo kept >~/private
		git config --global core.attributesFile '~/attributes'; git config --global http.extraHeader 'Authorization: dummy'
		git config --global filter.absent.clean /opt/nowhere/absent; git config --global filter.absent.required true
		git config --global includeIf.onbranch:work.path work; git config -f ~/work user.email work@example.test
		git init -q; git config core.excludesFile ~/private; echo '*.enc filter=absent' >.gitattributes
		printf 'a\r\n' >a.txt; touch scratch kept`)
	r := b.Run("run", "--", "sh", "-ec", fails+`
		fails git config http.extraHeader; fails grep -r kept ~/.config/git; git config --unset core.excludesFile
		git switch -qc work; git add -A; git commit -qm first
		echo clear >a.enc; fails git add a.enc`)
	if r.Status != 0 || !strings.Contains(r.Stderr, "core.excludesfile, "+filepath.Join(b.Home, "private")+", is not shared") {
		t.Fatal(r)
	}
	if got := b.Host("git ls-files; git log --format=%ae; git cat-file -s HEAD:a.txt"); got != ".gitattributes\na.txt\nkept\nwork@example.test\n2" {
		t.Error(got)
	}
}

func TestASubfolderOfARepository(t *testing.T) {
	b := newBox(t)
	b.Write("jetable.toml", "hide = ['/keys']\n")
	b.Write("apps/web/jetable.toml", "hide = ['config/prod']\n")
	b.Host("git init -q; mkdir apps/web/config; touch keys apps/web/config/prod apps/web/config/test")
	top := b.Project
	b.Project += "/apps/web"
	if r := b.Run("run", "--", "sh", "-c", "! git status"); r.Status != 0 || !strings.Contains(r.Stderr, "repository "+top+", which is not shared; --repo") {
		t.Error(r)
	}
	r := b.Run("run", "--repo", "--", "sh", "-ec", "pwd; ls ../.. config; git add config; git commit -qm first")
	if r.Stdout != b.Project+"\n../..:\napps\njetable.toml\n\nconfig:\ntest\n" || strings.Contains(r.Stderr, "--repo") {
		t.Error(r)
	}
	if got := b.Host("git ls-files"); got != "config/test" {
		t.Error(got)
	}
	if b.Must("undo"); b.Host("git ls-files") != "" {
		t.Error("undo, from the subfolder, left the commit")
	}
}

func TestBorrowedObjectsAreSharedOnlyByTheFlag(t *testing.T) {
	b := newBox(t)
	b.Host("git init -q ../main; git -C ../main commit -qm first --allow-empty; git clone -q --shared ../main .")
	r := b.Run("run", "--", "sh", "-c", "! git log 2>/dev/null")
	_, folder, _ := strings.Cut(r.Stderr, "; add --share ")
	if r.Status != 0 || folder == "" {
		t.Fatal(r)
	}
	if r := b.Run("run", "--share", strings.Fields(folder)[0], "--", "git", "log", "--format=%s"); r.Stdout != "first\n" || strings.Contains(r.Stderr, "--share") {
		t.Error(r)
	}
}
