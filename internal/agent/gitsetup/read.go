package gitsetup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/settings/pathrule"
)

const (
	// maxDepth is git's own limit on includes.
	maxDepth = 10
	// maxFiles and maxBytes bound all that is read for one set-up, which has to fit in a request.
	maxFiles = 200
	maxBytes = 512 << 10
)

type reader struct {
	Host
	Setup
	// gitDirs are the spellings of the repository's git directory.
	gitDirs          []string
	systemAttributes []byte
	// hooks is the user's folder of hooks, if the guest cannot see it.
	hooks        string
	files, bytes int
	notices      []string
}

// A source is the file that a setting is in.
type source struct {
	path  string
	depth int
	// shared says that a sandbox may have written it.
	shared bool
}

// load returns a file that the user's set-up names. Like git, it passes over one that is missing.
func (r *reader) load(path string) (data []byte, shared bool) {
	if r.files++; !filepath.IsAbs(path) || path == os.DevNull || r.files > maxFiles {
		return nil, false
	}
	at := r.locate(path)
	data, err := at.read(maxBytes)
	if err == nil && r.bytes+len(data) > maxBytes {
		err = fmt.Errorf("your git files are larger than %d KiB in all; shorten them", maxBytes>>10)
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			r.notices = append(r.notices, fmt.Sprintf("git in the sandbox goes without %s: %v", path, err))
		}
		return nil, false
	}
	r.bytes += len(data)
	return data, at.shared != ""
}

// include adds to out what comes along of a config file.
func (r *reader) include(out *config, path string, depth int) {
	if depth > maxDepth {
		return
	}
	text, shared := r.load(path)
	whole := pathrule.VisitGitConfig(text, func(section, subsection, key, value string) {
		r.take(out, setting{section, subsection, key, value}, source{path, depth, shared})
	})
	if !whole {
		r.notices = append(r.notices, fmt.Sprintf("git in the sandbox has only the start of %s, which git cannot read; `git config --list --file %[1]s` names the line", path))
	}
}

func (r *reader) takeVariables(out *config, section, name, email string) {
	for _, s := range identity(section, name, email) {
		r.take(out, s, source{})
	}
}

func (r *reader) take(out *config, s setting, from source) {
	switch name := s.name(); {
	case name == "include.path" || name == "includeif.*.path":
		r.takeInclude(out, s, from)
	case slices.Contains(namesFile, name):
		*out = append(*out, r.withFile(s, from))
	case name == "core.hookspath":
		// A relative one is in each checkout, and /dev/null turns hooks off.
		s.value, r.hooks = r.expand(s.value), ""
		if filepath.IsAbs(s.value) && from.shared {
			s.value = r.leftToGuest(s.value, from)
		} else if filepath.IsAbs(s.value) && hostpath.IsFolder(s.value) {
			at := r.locate(s.value)
			if s.value = at.path; at.shared == "" {
				r.hooks = at.path
				return
			}
		}
		*out = append(*out, s)
	default:
		if s, ok := portable(s, r.SSH); ok {
			*out = append(*out, s)
			switch name {
			case "user.name":
				r.Name = s.value
			case "user.email":
				r.Email = s.value
			}
		}
	}
}

// withFile brings the file that a setting names, and has the setting name the copy.
func (r *reader) withFile(s setting, from source) setting {
	s.value = r.expand(s.value)
	switch {
	case !filepath.IsAbs(s.value): // git looks for it in the checkout
	case from.shared:
		s.value = r.leftToGuest(s.value, from)
	default:
		data, _ := r.load(s.value)
		if s.key == "attributesfile" {
			data = r.allAttributes(data)
		}
		s.value = "~" + guestDir + r.add(s.key, data)
	}
	return s
}

// leftToGuest returns the path at which the guest may look, under the share's rules, for what a shared file names.
func (r *reader) leftToGuest(path string, from source) string {
	at := r.locate(path)
	if at.shared != "" {
		return at.path
	}
	if hostpath.Exists(path) {
		r.notices = append(r.notices, fmt.Sprintf("git in the sandbox goes without %s: it is named in %s, which a sandbox can write", path, from.path))
	}
	return path
}

// allAttributes puts the system's attributes before the user's, which is how git ranks them.
func (r *reader) allAttributes(own []byte) []byte {
	if len(r.systemAttributes) == 0 {
		return own
	}
	return fmt.Appendf(nil, "%s\n%s", r.systemAttributes, strings.TrimPrefix(string(own), "\ufeff"))
}

func (r *reader) add(kind string, data []byte) (name string) {
	name = fmt.Sprintf("host/%d-%s", len(r.Files), kind)
	r.Files[name] = data
	return name
}

// takeInclude follows an include. A condition on the branch or the remotes is left for the guest's git to judge:
// they change while it runs, and the guest chooses them, so what is read here must not depend on them.
func (r *reader) takeInclude(out *config, s setting, from source) {
	path := r.expand(s.value)
	if !filepath.IsAbs(path) {
		path = filepath.Dir(from.path) + "/" + path
	}
	if kind, pattern, _ := strings.Cut(s.subsection, ":"); kind == "gitdir" || kind == "gitdir/i" {
		pattern = r.gitDirPattern(pattern, from)
		switch base, _ := doublestar.SplitPattern(pattern); {
		case r.matchesGitDir(pattern, kind == "gitdir/i"):
			s.section, s.subsection = "include", ""
		case slices.ContainsFunc(r.Shared, func(dir string) bool { return hostpath.Within(dir, base) }): // for another repository in the share
			s.subsection = kind + ":" + pattern
		default:
			return
		}
	} else if s.section == "includeif" && (kind != "onbranch" && kind != "hasconfig" || holdsCredential(pattern)) {
		return
	}
	switch {
	case from.shared:
		s.value = r.leftToGuest(path, from)
	case s.section == "include":
		r.include(out, path, from.depth+1)
		return
	default:
		var included config
		name, email, hooks := r.Name, r.Email, r.hooks
		r.include(&included, path, from.depth+1)
		if r.Name, r.Email, r.hooks = name, email, hooks; len(included) == 0 {
			return
		}
		s.value = "~" + guestDir + r.add("config", included.text())
	}
	*out = append(*out, s)
}

// gitDirPattern spells out the pattern of a gitdir condition.
func (r *reader) gitDirPattern(pattern string, from source) string {
	if rest, ok := strings.CutPrefix(pattern, "./"); ok {
		pattern = filepath.Dir(hostpath.Resolved(from.path)) + "/" + rest
	} else if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		pattern = hostpath.Resolved(r.env("HOME")) + "/" + rest
	} else if pattern = r.expand(pattern); !filepath.IsAbs(pattern) {
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	return pattern
}

func (r *reader) matchesGitDir(pattern string, anyCase bool) bool {
	// To git, braces are plain characters, and a final /** does not match the folder itself.
	pattern = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(pattern)
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*"
	}
	return slices.ContainsFunc(r.gitDirs, func(dir string) bool {
		if anyCase {
			return doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(dir))
		}
		return doublestar.MatchUnvalidated(pattern, dir)
	})
}
