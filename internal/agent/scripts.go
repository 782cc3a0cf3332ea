package agent

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jetable/jetable/internal/host/hostpath"
	"github.com/jetable/jetable/internal/host/printable"
)

// runners are the programs that an image has its own of, wherever the user keeps theirs.
var runners = strings.Fields("env sh bash zsh node npx npm pnpm yarn bun bunx deno tsx python python3 pip pipx uv uvx ruby perl php java go git jq")

var code = sync.OnceValue(func() (m struct{ word, neighbour, module *regexp.Regexp }) {
	m.word = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\\.|[^\s;|&<>()"'\\])+`)
	m.neighbour = regexp.MustCompile(`['"](\.\.?/[^'"\s]+)['"]|([~$\w{}./-]+\.(?:sh|bash|zsh|py|[cm]?js|ts|rb|pl|jq|awk))\b`)
	m.module = regexp.MustCompile(`(?m)(?:^|;)\s*(?:from\s+([\w.]+)\s+)?import\s+\(?\s*([\w., ]+)`)
	return m
})

func isRunner(program string) bool {
	name := path.Base(program)
	return slices.Contains(runners, name) || strings.HasPrefix(name, "python3.")
}

// bringCommand brings the scripts that a shell command names, and returns the command that runs the copies.
func (c *copier) bringCommand(from source, command string) string {
	first := true
	return code().word.ReplaceAllStringFunc(command, func(word string) string {
		plain := strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(word)
		host, isProgram := c.absolute(plain, ""), first
		if first = false; isProgram && host == "" {
			host = c.findProgram(plain)
		}
		switch {
		case !hostpath.Exists(host) && strings.Contains(plain, " ") && strings.ContainsAny(word[:1], `"'`) && word[0] == word[len(word)-1]:
			return word[:1] + c.bringCommand(from, word[1:len(word)-1]) + word[:1] // as after sh -c
		case !hostpath.Exists(host) || isSystems(host) && !isRunner(host):
		case isRunner(host) && !c.isShared(host):
			return path.Base(host)
		case isScript(host):
			if copied := c.bringScript(from, host); copied != "" {
				return printable.Word(copied)
			}
		case c.isOwnFolder(host) && formatOf(host) == nil:
			c.bring(from, host, "named in")
		case isProgram && !c.isShared(host):
			c.leave(c.tilde(host), "it is a program for this computer, which "+c.tilde(c.hostPath(from.name))+" runs; install it in the image")
		}
		return word
	})
}

// isSystems reports whether a path is one that the guest has its own of.
func isSystems(host string) bool {
	return slices.ContainsFunc([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/dev", "/etc"}, func(dir string) bool { return hostpath.Within(dir, host) })
}

// searchPath is the user's PATH, without the folders that the guest can write.
func (c *copier) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(c.request.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) || c.isShared(dir) })
}

func (c *copier) findProgram(name string) string {
	for _, dir := range c.searchPath() {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !strings.Contains(name, "/") {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// bringScript is bring for a script, which comes with the code that it loads, and with no data.
func (c *copier) bringScript(from source, host string) string {
	if !isScript(host) {
		return ""
	}
	if target := hostpath.Resolved(host); strings.Contains(target, "/node_modules/") && from.own && !c.isShared(host) {
		return c.bringInstalled(from, target)
	}
	copied := c.bring(from, host, "run by")
	file, ok := c.files[copied]
	if !ok || c.visited[copied] {
		return copied
	}
	c.visited[copied] = true
	script := c.source(c.nameOf(host), hostpath.Resolved(host))
	if line, rest, _ := strings.Cut(string(file.Data), "\n"); strings.HasPrefix(line, "#!/") && !isSystems(line[2:]) && isRunner(strings.TrimSpace(line)) {
		file.Data = []byte("#!/usr/bin/env " + path.Base(strings.TrimSpace(line)) + "\n" + rest)
		c.files[copied] = file
	}
	root := c.codeRoot(host)
	if isJavaScript(host) && root != filepath.Dir(host) || hostpath.Exists(filepath.Join(root, "package.json")) {
		c.bring(script, filepath.Join(root, "package.json"), "needed by")
	}
	for _, other := range c.loadedBy(host, string(file.Data)) {
		if hostpath.Within(root, other) || c.isOwnFolder(host) && c.isOwnFolder(other) {
			c.bringScript(script, other)
		}
	}
	return copied
}

// codeRoot returns the folder of the package that a script is part of, or else its own.
func (c *copier) codeRoot(host string) string {
	dir := filepath.Dir(host)
	for up := 0; up < 4 && dir != c.request.Getenv("HOME") && dir != "/"; up, dir = up+1, filepath.Dir(dir) {
		if hostpath.Exists(filepath.Join(dir, "package.json")) || hostpath.Exists(filepath.Join(dir, "pyproject.toml")) {
			return dir
		}
	}
	return filepath.Dir(host)
}

// loadedBy guesses at the files that a script loads. Not all of them exist.
func (c *copier) loadedBy(host, text string) (paths []string) {
	dir := filepath.Dir(host)
	for _, match := range code().neighbour.FindAllStringSubmatch(text, -1) {
		written := match[1] + match[2]
		if variable, rest, ok := strings.Cut(written, "/"); c.absolute(written, "") == "" && ok && strings.HasPrefix(variable, "$") {
			written = rest // as in $DIR/lib.sh
		}
		for _, stem := range []string{c.absolute(written, dir), filepath.Join(dir, written)} {
			paths = append(paths, stem, stem+".js", stem+".ts", stem+"/index.js", stem+"/index.ts")
		}
	}
	for _, match := range code().module.FindAllStringSubmatch(text, -1) {
		module := strings.TrimLeft(match[1], ".")
		base := filepath.Join(dir, strings.Repeat("../", max(0, len(match[1])-len(module)-1)))
		for name := range strings.FieldsFuncSeq(match[2], func(r rune) bool { return r == ',' || r == ' ' }) {
			stem := base
			for part := range strings.SplitSeq(strings.Trim(module+"."+name, "."), ".") {
				stem = filepath.Join(stem, part)
				paths = append(paths, stem+".py", stem+"/__init__.py")
			}
		}
	}
	return paths
}
