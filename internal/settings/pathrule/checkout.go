package pathrule

import "path/filepath"

// CheckoutOf returns the nearest folder, at or above an absolute one, that has a .git.
// It reads nothing in there, so a repository's files cannot choose the answer.
func CheckoutOf(dir string) (top string, ok bool) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir, true
		}
	}
	return "", false
}
