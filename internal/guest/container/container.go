// Package container edits what an OCI runtime is about to start, so that it trusts the gateway and uses the sandbox's mirrors.
//
// The files go in /dev, where they become no part of a layer, and stand in the way of no package that updates the system's own.
package container

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

const (
	certificates, inside = "/etc/ssl/certs/", "/dev/jetable/"
	bundle               = "ca-certificates.crt"
)

type object = map[string]json.RawMessage

type mount struct {
	Destination string   `json:"destination"`
	Type        string   `json:"type"`
	Source      string   `json:"source"`
	Options     []string `json:"options"`
}

// Equip takes the path of the program that stands in for runc, and its arguments. If those run a container to its end,
// it returns the root for TakeBack: BuildKit makes its layer before runc's hooks have run.
func Equip(program string, args []string) (root string, err error) {
	variables, err := os.ReadFile(wire.ContainerEnv)
	if err != nil { // the sandbox is older than this program
		return "", nil
	}
	env := strings.Split(strings.ReplaceAll(string(variables), certificates, inside), "\n")
	env = append(env, "GIT_SSL_CAINFO="+inside+bundle, "APT_CONFIG="+inside+"apt.conf")
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(args, word) })
	}
	switch process := option(args, "--process", "-p"); {
	case has("exec") && process != "":
		err = edit(process, func(p object) error { return addVariables(p, env) })
	case has("create", "run"):
		dir := cmp.Or(option(args, "--bundle", "-b"), ".")
		err = edit(filepath.Join(dir, "config.json"), func(config object) (err error) {
			if root, err = equip(config, dir, env); err == nil {
				lend(config, root, program)
			}
			return err
		})
	}
	if !has("run") || has("--detach", "-d") {
		root = ""
	}
	return root, err
}

func option(args []string, names ...string) string {
	for i, arg := range args {
		if name, value, joined := strings.Cut(arg, "="); joined && slices.Contains(names, name) {
			return value
		} else if slices.Contains(names, arg) && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}

func edit(path string, change func(object) error) error {
	var o object
	data, err := os.ReadFile(path)
	if err := cmp.Or(err, json.Unmarshal(data, &o)); err != nil {
		return err
	}
	if err := change(o); err != nil {
		return err
	}
	data, _ = json.Marshal(o)
	return os.WriteFile(path, data, 0o600)
}

// addVariables leaves those that the container has as they are.
func addVariables(process object, more []string) error {
	var env []string
	_ = json.Unmarshal(process["env"], &env)
	for _, pair := range more {
		if name, _, ok := strings.Cut(pair, "="); ok && !slices.ContainsFunc(env, func(own string) bool { return strings.HasPrefix(own, name+"=") }) {
			env = append(env, pair)
		}
	}
	var err error
	process["env"], err = json.Marshal(env)
	return err
}

func equip(config object, dir string, env []string) (rootPath string, err error) {
	var process object
	var root struct{ Path string }
	var mounts []json.RawMessage
	if err := errors.Join(json.Unmarshal(config["process"], &process), json.Unmarshal(config["root"], &root), json.Unmarshal(config["mounts"], &mounts)); err != nil {
		return "", err
	}
	if !filepath.IsAbs(root.Path) {
		root.Path = filepath.Join(dir, root.Path)
	}
	files := [][2]string{{certificates + bundle, inside + bundle}, {certificates + "java/cacerts", inside + "java/cacerts"}, {wire.ContainerApt, inside + "apt.conf"}}
	for _, file := range files {
		if _, err := os.Stat(file[0]); err == nil {
			added, _ := json.Marshal(mount{file[1], "bind", file[0], []string{"bind", "ro"}})
			mounts = append(mounts, added)
		}
	}
	err = addVariables(process, env)
	config["mounts"], _ = json.Marshal(mounts)
	config["process"], _ = json.Marshal(process)
	rootPath, _ = filepath.Abs(root.Path)
	return rootPath, err
}

// Apt is the content of wire.ContainerApt.
const Apt = `Acquire::https::CaInfo "` + inside + bundle + `";` + "\n"
