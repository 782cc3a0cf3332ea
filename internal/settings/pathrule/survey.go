package pathrule

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/confine"
)

// findings is what the folder's own content adds to the rules: where its
// repositories keep hooks, and where symlinks with guarded names lead. Each
// folder is looked at once, when a path in it is first asked about. The keys
// of all but surveyed are folded paths.
type findings struct {
	surveyed map[string]bool
	gitDirs  map[string]bool
	held     map[string]bool
	// above holds the folders on the way to a held path, which must stay folders.
	above   map[string]bool
	secrets map[string]bool
	// worktrees has the path of each linked worktree's main checkout.
	worktrees map[string]string
}

// Limits on what a guest can make the host remember or read.
const (
	maxSurveyed = 1 << 17
	maxGitFile  = 1 << 20
	maxHops     = 10
)

func newFindings() findings {
	return findings{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]string{}}
}

func (f *findings) holds(names []string, kind Kind) bool {
	if len(f.held) == 0 {
		return false
	}
	for i := range names {
		if f.held[strings.Join(names[:i+1], "/")] {
			return true
		}
	}
	return kind != Dir && f.above[strings.Join(names, "/")]
}

// surveyAbove surveys each folder on the way to p. The caller holds mu, as for all below.
func (s *Set) surveyAbove(p string) {
	if dir := path.Dir(p); !s.found.surveyed[dir] {
		if dir != "." && dir != "/" {
			s.surveyAbove(dir)
		}
		s.survey(dir)
	}
}

func (s *Set) survey(dir string) {
	if s.found.surveyed[dir] {
		return
	}
	if len(s.found.surveyed) >= maxSurveyed {
		s.found.surveyed = map[string]bool{".": true}
	}
	s.found.surveyed[dir] = true
	if dir != "." && slices.Contains(split(dir), ".git") {
		return
	}
	top := filepath.Join(s.folder, dir)
	dotGit, isCheckout := filepath.Join(top, ".git"), false
	if info, err := os.Stat(dotGit); err == nil {
		isCheckout = true
		if target, ok := strings.CutPrefix(string(readSmall(dotGit)), "gitdir: "); ok && !info.IsDir() {
			dotGit = absolute(top, strings.TrimSpace(target))
			s.noteWorktree(top, dotGit)
		}
		s.surveyRepository(dotGit, top)
	}
	if startsRepository(top) {
		s.surveyRepository(top, top)
	}
	if isCheckout || dir == "." {
		s.surveyLinks(top, 2)
	}
}

// startsRepository reports whether dir is a bare repository, or has the HEAD
// of one. Git does not track empty folders, so one that was checked out lacks them.
func startsRepository(dir string) bool {
	head := filepath.Join(dir, "HEAD")
	if !exists(head) {
		return false
	}
	if exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs")) {
		return true
	}
	text := string(readSmall(head))
	target, _ := os.Readlink(head)
	const hashLength = 40
	return strings.HasPrefix(text, "ref:") || strings.HasPrefix(target, "refs/") ||
		len(text) >= hashLength && strings.Trim(text[:hashLength], "0123456789abcdefABCDEF") == ""
}

// surveyRepository finds what git runs for the checkout at top.
func (s *Set) surveyRepository(gitDir, top string) {
	common := gitDir
	if text := readSmall(filepath.Join(gitDir, "commondir")); len(text) > 0 {
		common = absolute(gitDir, strings.TrimSpace(string(text)))
	}
	for _, dir := range []string{gitDir, common} {
		if key, ok := s.key(resolve(dir)); ok && path.Base(key) != ".git" {
			s.found.gitDirs[key] = true
			s.holdAbove(key + "/config")
		}
	}
	s.surveyHooks(filepath.Join(common, "hooks"), top, false)
	configs := []string{filepath.Join(common, "config"), filepath.Join(gitDir, "config.worktree")}
	for _, config := range configs {
		s.holdTarget(config)
	}
	// A relative core.hooksPath in the user's own settings applies to every checkout.
	for _, config := range append(configs, usersConfigs()...) {
		s.surveyConfig(config, top, maxHops)
	}
}

func (s *Set) surveyConfig(file, top string, hops int) {
	entries, _ := parseGitConfig(readSmall(file))
	for _, e := range entries {
		switch {
		case e.value == "":
		case e.section == "core" && e.key == "hookspath":
			s.surveyHooks(absolute(top, e.value), top, true)
		case (e.section == "include" || e.section == "includeif") && e.key == "path" && hops > 0:
			included := absolute(filepath.Dir(file), e.value)
			s.holdPath(included)
			s.surveyConfig(included, top, hops/2)
		case e.namesProgram():
			for word := range strings.FieldsSeq(e.value) {
				program := absolute(top, strings.Trim(word, `!"'`))
				if info, err := os.Stat(program); err == nil && !info.IsDir() {
					s.holdPath(program)
				}
			}
		}
	}
}

// surveyHooks holds the scripts that the symlinks in a folder of hooks lead to.
func (s *Set) surveyHooks(dir, top string, holdDir bool) {
	if key, ok := s.key(resolve(dir)); ok && key == "" || dir == top {
		// Hooks at the top of a checkout: hold them, and not everything.
		for _, hook := range strings.Fields(gitHooks) {
			s.holdPath(filepath.Join(dir, hook))
		}
		return
	}
	if holdDir {
		s.holdPath(dir)
	}
	s.holdTarget(dir)
	for _, entry := range list(dir) {
		s.holdTarget(filepath.Join(resolve(dir), entry.Name()))
	}
}

const gitHooks = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
	post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
	reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change`

// surveyLinks gives the targets of the symlinks in dir the rules of their names.
func (s *Set) surveyLinks(dir string, depth int) {
	for _, entry := range list(dir) {
		file := filepath.Join(dir, entry.Name())
		key, ok := s.key(file)
		if !ok {
			continue
		}
		names := strings.Split(key, "/")
		switch isLink := entry.Type()&fs.ModeSymlink != 0; {
		case isLink && secretName(names[len(names)-1]):
			if target, ok := s.key(resolve(file)); ok && !s.show.cover(names) && !secretNameIsExample(target) {
				s.found.secrets[target] = true
			}
		case isLink && toolReads(names, Symlink):
			s.holdTarget(file)
		case entry.IsDir() && depth > 0 && toolReads(names, Symlink):
			s.surveyLinks(file, depth-1)
		}
	}
}

// secretNameIsExample reports whether a folded path is a file such as .env.example.
func secretNameIsExample(key string) bool {
	return strings.HasPrefix(path.Base(key), ".env.") && !secretName(path.Base(key))
}

// holdTarget holds where file leads, if it is a symlink.
func (s *Set) holdTarget(file string) {
	if _, err := os.Readlink(file); err == nil {
		s.holdPath(file)
	}
}

// holdPath holds an absolute path, and every symlink from it to its end.
func (s *Set) holdPath(file string) {
	for range maxHops {
		direct := filepath.Join(resolve(filepath.Dir(file)), filepath.Base(file))
		for _, spelling := range []string{file, direct} {
			if key, ok := s.key(spelling); ok && key != "" {
				s.found.held[key] = true
				s.holdAbove(key)
			}
		}
		target, err := os.Readlink(direct)
		if err != nil {
			return
		}
		file = absolute(filepath.Dir(direct), target)
	}
}

func (s *Set) holdAbove(key string) {
	for dir := path.Dir(key); dir != "." && dir != "/"; dir = path.Dir(dir) {
		s.found.above[dir] = true
	}
}

// key returns the folded form of an absolute path, if it is in the folder.
func (s *Set) key(file string) (string, bool) {
	rel, err := filepath.Rel(s.folder, file)
	if err != nil || !filepath.IsLocal(rel) {
		return "", false
	}
	return strings.Join(split(rel), "/"), true
}

// isFolder reports whether the host has a folder, not a symlink to one, at p.
func (s *Set) isFolder(p string) bool {
	info, err := os.Lstat(filepath.Join(s.folder, p))
	return err == nil && info.IsDir()
}

// foldsCase reports whether the folder's file system may ignore letter case.
func (s *Set) foldsCase() bool {
	for _, entry := range list(s.folder) {
		if upper := strings.ToUpper(entry.Name()); upper != entry.Name() {
			return exists(filepath.Join(s.folder, upper))
		}
	}
	return runtime.GOOS == "darwin"
}

// absolute reads a path from git's settings, where it is relative to dir.
func absolute(dir, file string) string {
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		dir, _ = os.UserHomeDir()
		file = rest
	}
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	return filepath.Join(dir, file)
}

// resolve follows the symlinks in as much of file as exists.
func resolve(file string) string {
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		return resolved
	}
	if dir := filepath.Dir(file); dir != file {
		return filepath.Join(resolve(dir), filepath.Base(file))
	}
	return file
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// list and readSmall step outside the share's confinement, since git's settings
// and hooks may lie above the folder, or in the user's home.
func list(dir string) (entries []fs.DirEntry) {
	confine.Outside(func() { entries, _ = os.ReadDir(dir) })
	return entries
}

// readSmall returns the start of a regular file, and nothing for anything else.
func readSmall(file string) []byte {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	var f *os.File
	var err error
	confine.Outside(func() { f, err = os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0) })
	if err != nil {
		return nil
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxGitFile))
	return data
}
