package hostpath

import (
	"path/filepath"
	"slices"
	"strings"
)

// keyPlaces are the names of folders and files in which people keep credentials.
var keyPlaces = strings.Fields(`.ssh .gnupg .aws .azure .kube .docker gcloud keychains keyrings .password-store
	.netrc .npmrc .pypirc .pgpass .git-credentials .claude.json hosts.yml`)

// HoldsKeys guesses, by its names alone, whether a path leads to credentials.
func HoldsKeys(path string) bool {
	names := strings.Split(strings.ToLower(path), "/")
	last := names[len(names)-1]
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(keyPlaces, name) }) ||
		strings.HasPrefix(last, "id_") && !strings.Contains(last, ".") || strings.HasPrefix(last, ".env") ||
		slices.Contains([]string{".pem", ".key", ".p12", ".pfx", ".kdbx"}, filepath.Ext(last))
}
