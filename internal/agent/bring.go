package agent

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/textfile"
)

// maxImports is how deep the agents follow imports.
const maxImports = 5

var mentions = sync.OnceValue(func() (m struct{ imports, file *regexp.Regexp }) {
	m.imports = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`|(?:^|\\s)@(?:\\\\ |\\S)+") // code imports nothing
	m.file = regexp.MustCompile(`\{file:[^}]+\}`)
	return m
})

// bring copies one file that another names, and returns its path in the guest, or "" if it stays behind.
func (c *copier) bring(from source, host, how string) string {
	info, err := os.Stat(host)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	} else if c.isShared(host) {
		return host
	}
	name, why := c.nameOf(host), how+" "+c.tilde(c.hostPath(from.name))
	switch {
	case !from.own:
		c.warnOf(c.tilde(host), "it is "+why+", which a sandbox can write")
	case hostpath.HoldsKeys(host) || hostpath.HoldsKeys(hostpath.Resolved(host)):
		c.warnOf(c.tilde(host), "it is "+why+", but such a file holds credentials")
	case c.copyWhole(host, name, c.scope(host), 1, why):
		return guestPath(name)
	}
	return ""
}

// scope returns what a link may not leave. Only those in the user's own settings lead anywhere: elsewhere a sandbox may have planted it.
func (c *copier) scope(host string) string {
	if name := c.nameOf(host); c.isOwnFolder(host) || strings.HasPrefix(name, ".") && !strings.HasPrefix(name, elsewhere) || slices.Contains([]string{".", "bin"}, path.Dir(name)) {
		return ""
	}
	return hostpath.Resolved(filepath.Dir(host))
}

func (c *copier) hasImports(name string) bool {
	return slices.ContainsFunc(c.agent.Imports, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches || hostpath.Within(pattern, name)
	})
}

// bringImports brings the files that instructions name with @, and returns the text that names the copies.
func (c *copier) bringImports(from source, data []byte, depth int) []byte {
	text, err := textfile.Decode(data)
	if c.visited[from.name] = true; err != nil || depth >= maxImports {
		return data
	}
	changed := mentions().imports.ReplaceAllStringFunc(text, func(match string) string {
		before, written, isImport := strings.Cut(match, "@")
		if !isImport || strings.HasPrefix(match, "`") {
			return match
		}
		for _, spelled := range []string{written, strings.TrimRight(written, ".,;:!?)")} {
			if copied := c.bringImport(from, strings.ReplaceAll(spelled, `\ `, " "), depth); copied != "" {
				return before + "@" + strings.ReplaceAll(copied, " ", `\ `) + written[len(spelled):]
			}
		}
		return match
	})
	if changed == text {
		return data
	}
	return []byte(changed)
}

func (c *copier) bringImport(from source, written string, depth int) string {
	// Where the file is a link, the agents differ on which folder a path starts from.
	for _, dir := range []string{filepath.Dir(c.hostPath(from.name)), filepath.Dir(from.host)} {
		host := c.absolute(written, dir)
		if !hostpath.Exists(host) {
			continue
		}
		// Outside the user's settings, a sandbox of another project may have written the import.
		if home := filepath.Dir(from.host); depth > 0 && c.scope(c.hostPath(from.name)) != "" && !hostpath.Within(home, hostpath.Resolved(host)) {
			c.warnOf(c.tilde(host), "it is imported by "+c.tilde(from.host)+", and lies outside that one's folder; import it from your own instructions")
			return ""
		}
		copied, name := c.bring(from, host, "imported by"), c.nameOf(host)
		if file, ok := c.files[copied]; ok && !c.visited[name] {
			file.Data = c.bringImports(c.source(name, hostpath.Resolved(host)), file.Data, depth+1)
			c.files[copied] = file
		}
		if inside, _ := hostpath.Under(path.Dir(guestPath(from.name)), copied); copied != "" && inside == path.Clean(written) {
			return written
		}
		return copied
	}
	return ""
}

// bringNamed brings what a setting names, and returns the value that names the copy.
func (c *copier) bringNamed(from source, keys []string, value string) string {
	dir, key := filepath.Dir(c.hostPath(from.name)), keys[len(keys)-1]
	file := func(text, dir string) string {
		if copied := c.bring(from, c.absolute(text, dir), "named in"); copied != "" {
			return copied
		}
		return text
	}
	switch {
	case from.settled:
	case strings.Contains(value, "{file:"):
		return mentions().file.ReplaceAllStringFunc(value, func(match string) string { return "{file:" + file(match[len("{file:"):len(match)-1], dir) + "}" })
	case key == "command":
		return c.bringCommand(from, value)
	case key == "args", key == "plugin":
		if key == "plugin" && strings.HasPrefix(value, ".") {
			value = filepath.Join(dir, value)
		}
		if copied := c.bringScript(from, c.absolute(value, "")); copied != "" && strings.HasPrefix(value, "file://") {
			return "file://" + copied
		} else if copied != "" {
			return copied
		}
	case key == "instructions":
		return file(value, "")
	case strings.HasSuffix(key, "instructions_file"), key == "config_file":
		if formatOf(value) != nil && from.own && c.isOwnFolder(c.absolute(value, dir)) {
			c.copyWhole(c.absolute(value, dir), c.nameOf(c.absolute(value, dir)), "", 0, "") // as settings, which are cleaned
		} else if formatOf(value) == nil {
			return file(value, dir)
		}
	}
	return value
}

// isCode reports whether a name is that of a script.
func isCode(name string) bool {
	return isJavaScript(name) || slices.Contains([]string{".py", ".sh", ".bash", ".zsh", ".fish", ".rb", ".pl", ".php", ".lua", ".jq", ".awk"}, path.Ext(name))
}

func isJavaScript(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".jsx"}, path.Ext(name))
}

// isScript reports whether a file is a program in text, as opposed to data, or to a program for this computer.
func isScript(host string) bool {
	if info, err := os.Stat(host); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(host)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, 2)
	_, _ = f.Read(start)
	return isCode(host) || bytes.Equal(start, []byte("#!"))
}
