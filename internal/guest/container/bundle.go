package container

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
)

// Some programs, such as Dart and libcurl, read only the system's bundle. So the container's own has the sandbox's
// added while it runs. A mount in its place would stop the package that updates it.

// systemBundles are those of Debian and Alpine, Red Hat, and SUSE.
var systemBundles = []string{"etc/ssl/certs/" + bundle, "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "var/lib/ca-certificates/ca-bundle.pem"}

const (
	// TakeBackArg makes the runtime call TakeBack, for the root that follows it.
	TakeBackArg        = "jetable-take-back"
	lentStart, lentEnd = "\n# From the jetable sandbox:\n", "# Up to here.\n"
)

// lend also has the runtime, at program, take it back before the container's changes become a layer.
func lend(config object, root, program string) {
	ours, err := os.ReadFile(certificates + bundle)
	if err != nil {
		return
	}
	rewrite(root, slices.Concat([]byte(lentStart), ours, []byte(lentEnd)))
	hooks := map[string][]json.RawMessage{}
	_ = json.Unmarshal(config["hooks"], &hooks)
	hook, _ := json.Marshal(struct {
		Path string   `json:"path"`
		Args []string `json:"args"`
	}{program, []string{"runc", TakeBackArg, root}})
	if hooks == nil {
		hooks = map[string][]json.RawMessage{}
	}
	hooks["poststop"] = append(hooks["poststop"], hook)
	config["hooks"], _ = json.Marshal(hooks)
}

// TakeBack leaves a container's bundles as they were, but for its own changes.
func TakeBack(root string) { rewrite(root, nil) }

// rewrite does what it can: a root may be read-only, and have any of the bundles or none.
func rewrite(dir string, lent []byte) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	for _, path := range systemBundles {
		info, err := root.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		old, err := root.ReadFile(path)
		before, rest, _ := bytes.Cut(old, []byte(lentStart))
		_, after, _ := bytes.Cut(rest, []byte(lentEnd))
		if text := slices.Concat(before, after, lent); err == nil && !bytes.Equal(text, old) && root.WriteFile(path, text, 0o644) == nil {
			_ = root.Chtimes(path, info.ModTime(), info.ModTime())
		}
	}
}
