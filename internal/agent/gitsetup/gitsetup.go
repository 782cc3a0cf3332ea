// Package gitsetup carries the user's git set-up into a sandbox: the settings that
// decide what git does, and the files that they name, without credentials and
// this computer's programs. It reads the files itself, and runs nothing.
//
// What lies in a shared folder is distrusted, since a sandbox may have written
// it. It never decides which of this computer's files are read.
package gitsetup

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jetable/jetable/internal/wire"
)

// guestDir has the set-up, below the guest's home. A ~/.gitconfig of the image's, or of the guest's making, comes after it.
const guestDir = "/.config/git/"

// A Host is the computer whose set-up is wanted, as one sandbox sees it.
type Host struct {
	// Project and Shared, which has it too, are folders with no link in their paths.
	Project string
	Shared  []string
	// SSH says that the sandbox can log in over SSH.
	SSH       bool
	LookupEnv func(string) (string, bool)
}

// A Setup is what the guest's git is given.
type Setup struct {
	// Name and Email are in Files too. They are all that the first release sends to a server, or takes as one.
	Name, Email string
	// Files holds "config" and what it names, by their names in the guest.
	Files map[string][]byte `json:",omitempty"`
}

// Read returns the user's set-up, and tells the user what of it git will miss.
// The repository's own settings are left to the guest's git, which sees them.
func Read(h Host) (Setup, []string) {
	r := reader{Host: h, Setup: Setup{Files: map[string][]byte{}}, gitDirs: h.gitDirs()}
	xdg := filepath.Join(cmp.Or(h.env("XDG_CONFIG_HOME"), filepath.Join(h.env("HOME"), ".config")), "git")
	system := h.systemDir()
	if !isTrue(h.env("GIT_ATTR_NOSYSTEM")) {
		r.systemAttributes, _ = r.load(filepath.Join(system, "gitattributes"))
	}
	r.Files["ignore"], _ = r.load(filepath.Join(xdg, "ignore"))
	attributes, _ := r.load(filepath.Join(xdg, "attributes"))
	r.Files["attributes"] = r.allAttributes(attributes)

	var files []string
	if !isTrue(h.env("GIT_CONFIG_NOSYSTEM")) {
		files = h.instead("GIT_CONFIG_SYSTEM", filepath.Join(system, "gitconfig"))
	}
	files = append(files, h.instead("GIT_CONFIG_GLOBAL", filepath.Join(xdg, "config"), filepath.Join(h.env("HOME"), ".gitconfig"))...)
	var out config
	r.takeVariables(&out, "user", h.env("GIT_AUTHOR_NAME"), cmp.Or(h.env("GIT_AUTHOR_EMAIL"), h.env("EMAIL")))
	for _, file := range files {
		r.include(&out, file, 0)
	}
	count, _ := strconv.Atoi(h.env("GIT_CONFIG_COUNT"))
	for i := range min(count, maxFiles) {
		r.take(&out, named(h.env("GIT_CONFIG_KEY_"+strconv.Itoa(i)), h.env("GIT_CONFIG_VALUE_"+strconv.Itoa(i))), source{})
	}
	r.takeVariables(&out, "author", h.env("GIT_AUTHOR_NAME"), h.env("GIT_AUTHOR_EMAIL"))
	r.takeVariables(&out, "committer", h.env("GIT_COMMITTER_NAME"), h.env("GIT_COMMITTER_EMAIL"))
	r.Files["config"] = out.text()
	for _, name := range []string{"ignore", "attributes", "config"} {
		if len(r.Files[name]) == 0 { // the image may have its own
			delete(r.Files, name)
		}
	}
	if r.hooks != "" {
		r.notices = append(r.notices, h.outside("your core.hooksPath", r.hooks, r.hooks, "git runs the repository's own hooks instead"))
	}
	return r.Setup, r.notices
}

// GuestFiles returns the set-up as the guest is to have it, with more settings at the end.
func (s Setup) GuestFiles(more string) (files []wire.File) {
	all := map[string][]byte{"config": identity("user", s.Name, s.Email).text()}
	maps.Copy(all, s.Files)
	if all["config"] = slices.Concat(all["config"], []byte(more)); len(all["config"]) == 0 {
		delete(all, "config")
	} else { // Files have another owner than the index says, and not every git command then looks at their content.
		all["config"] = append([]byte("[core]\n\tcheckStat = minimal\n"), all["config"]...)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		files = append(files, wire.File{Path: wire.Home + guestDir + name, Data: all[name]})
	}
	return files
}

func (h Host) env(name string) string {
	value, _ := h.LookupEnv(name)
	return value
}

// instead returns the file that a variable names, if it is set, and otherwise the usual ones.
func (h Host) instead(variable string, usual ...string) []string {
	if file, set := h.LookupEnv(variable); set {
		return []string{file}
	}
	return usual
}

// systemDir returns the folder of the system's files, which depends on where the user's git is installed.
func (h Host) systemDir() string {
	for _, dir := range filepath.SplitList(h.env("PATH")) {
		program := filepath.Join(dir, "git")
		if !filepath.IsAbs(dir) || h.locate(program).shared != "" {
			continue
		}
		if _, err := os.Stat(program); err != nil {
			continue
		}
		own := filepath.Join(dir, "../etc")
		if _, err := os.Stat(filepath.Join(own, "gitconfig")); err == nil && own != "/usr/etc" {
			return own
		}
		break
	}
	return "/etc"
}

// A setting has its section and key in lower case.
type setting struct{ section, subsection, key, value string }

// named reads a name such as branch.main.remote.
func named(name, value string) setting {
	section, rest, _ := strings.Cut(name, ".")
	dot := strings.LastIndex(rest, ".")
	return setting{strings.ToLower(section), rest[:max(dot, 0)], strings.ToLower(rest[dot+1:]), value}
}

// name leaves out the subsection, for which it has a star.
func (s setting) name() string {
	if s.subsection != "" {
		return s.section + ".*." + s.key
	}
	return s.section + "." + s.key
}

type config []setting

func identity(section, name, email string) config {
	return slices.DeleteFunc(config{{section, "", "name", name}, {section, "", "email", email}}, func(s setting) bool { return s.value == "" })
}

func (c config) text() (text []byte) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for i, s := range c {
		switch {
		case i > 0 && s.section == c[i-1].section && s.subsection == c[i-1].subsection:
		case s.subsection == "":
			text = fmt.Appendf(text, "[%s]\n", s.section)
		default:
			text = fmt.Appendf(text, "[%s \"%s\"]\n", s.section, escape(s.subsection))
		}
		text = fmt.Appendf(text, "\t%s = \"%s\"\n", s.key, escape(s.value))
	}
	return text
}

func isTrue(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}
