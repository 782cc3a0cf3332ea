//go:build linux

package guest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// None of this is worth failing a start for.

// ownGlobalPackages lets `npm install -g` work without sudo. Setting its prefix would upset nvm.
func (a account) ownGlobalPackages() {
	for _, dir := range []string{"bin", "lib/node_modules", "share/man", "share/man/man1"} {
		dir = filepath.Join("/usr/local", dir)
		_ = os.MkdirAll(dir, 0o755)
		_ = os.Chown(dir, a.uid, a.gid)
	}
	scopes, _ := filepath.Glob("/usr/local/lib/node_modules/@*")
	for _, dir := range scopes {
		_ = os.Chown(dir, a.uid, a.gid)
	}
}

// provideLanguage makes the locale that LANG names, if the image lacks it, or else takes LANG back.
// Compiling one takes seconds, so it has the language's messages, and the formats of C.UTF-8.
func provideLanguage(env []string) []string {
	const locales, neutral = "/usr/lib/locale/", "C.utf8"
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, ok := strings.CutPrefix(pair, "LANG=")
		name, isUTF8 := strings.CutSuffix(name, ".UTF-8")
		if !ok || !isUTF8 || name == "C" || strings.Contains(name, "/") {
			return false
		}
		for _, has := range []string{name + ".utf8", name + ".UTF-8"} {
			if _, err := os.Stat(locales + has); err == nil {
				return false
			}
		}
		_, noArchive := os.Stat(locales + "locale-archive")
		_, noNeutral := os.Stat(locales + neutral)
		_, noGlibc := os.Stat(locales)
		return (noNeutral != nil || os.Symlink(neutral, locales+name+".utf8") != nil) && noArchive != nil && noGlibc == nil
	})
}
