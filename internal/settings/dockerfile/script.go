package dockerfile

import (
	"cmp"
	"path"
	"strings"

	"github.com/jetable/jetable/internal/host/printable"
)

// These are single instructions, for a builder that is given a Dockerfile in parts. Each is a script for root and `sh -e`.

// Workdir makes a folder that is missing, as the user's.
func Workdir(user, dir string) string {
	return helpers + printable.Words([]string{"workdir", user, dir}) + "\n"
}

// Copy copies a file, or what a folder holds. The folders that it makes are the owner's too.
func Copy(owner, mode, source, target string) string {
	return helpers + "if [ -d " + printable.Word(source) + " ]; then dir=" + printable.Word(target) + "; else dir=" + printable.Word(path.Dir(target)) + "; fi\n" +
		"workdir " + printable.Word(cmp.Or(owner, "0:0")) + ` "$dir"` + "\n" +
		printable.Words([]string{"copy", cmp.Or(owner, "0:0"), mode, target, source}) + "\n"
}

// Target is where a copy goes, from the folder dir. It ends in a slash if it must be a folder.
func Target(dir, name string) string {
	target := path.Join(dir, name)
	if path.IsAbs(name) {
		target = path.Clean(name)
	}
	if strings.HasSuffix(name, "/") || name == "." {
		target += "/"
	}
	return target
}
