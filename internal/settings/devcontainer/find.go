package devcontainer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const fileName = "devcontainer.json"

// All returns the paths of a project's files. Those with no name come first.
func All(project string) (paths []string) {
	if project == "" {
		return nil
	}
	folder := filepath.Join(project, ".devcontainer")
	paths = []string{filepath.Join(folder, fileName), filepath.Join(project, "."+fileName)}
	entries, _ := os.ReadDir(folder) // most projects have none
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(folder, entry.Name(), fileName))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
}

// Find returns the path of the project's file of that name, or for no name its usual or only one, or "".
func Find(project, name string) (string, error) {
	all := All(project)
	var names []string
	for _, path := range all {
		own := ""
		if dir := filepath.Dir(path); filepath.Dir(dir) == filepath.Join(project, ".devcontainer") {
			own = filepath.Base(dir)
			names = append(names, own)
		}
		if own == name || name == "" && len(all) == 1 {
			return path, nil
		}
	}
	switch {
	case name == "" && len(names) == 0:
		return "", nil
	case name == "":
		return "", fmt.Errorf("the project has several dev containers; choose one with --devcontainer: %s", strings.Join(names, ", "))
	case len(names) == 0:
		return "", fmt.Errorf("there is no .devcontainer/%s/%s; leave out --devcontainer", name, fileName)
	}
	return "", fmt.Errorf("the project has no dev container %q; choose from %s", name, strings.Join(names, ", "))
}
