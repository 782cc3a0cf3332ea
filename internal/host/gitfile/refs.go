package gitfile

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"strings"
)

// Limits on what is read of a repository's refs.
const (
	maxRefs       = 1 << 20
	maxPackedRefs = 128 << 20
	maxLine       = 4096
)

// Branches starts the name of each branch's ref.
const Branches = "refs/heads/"

// ErrRefs means that refs are in a reftable, malformed, or too many.
var ErrRefs = errors.New("its refs cannot be read")

// Refs has the value of each ref by its full name: an object's name in hex, or "ref: " and another ref.
type Refs map[string]string

// ReadRefs returns the refs of a git directory, loose or packed, whose names start with prefix. That ends in a slash.
func ReadRefs(gitDir fs.FS, prefix string) (Refs, error) {
	if _, err := fs.Stat(gitDir, "reftable"); !errors.Is(err, fs.ErrNotExist) {
		return nil, ErrRefs
	}
	refs, err := ReadPackedRefs(gitDir, prefix)
	if err != nil {
		return nil, err
	}
	seen := 0
	return refs, fs.WalkDir(gitDir, strings.TrimSuffix(prefix, "/"), func(name string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || seen > maxRefs:
			return ErrRefs
		case !entry.IsDir() && !strings.HasSuffix(name, ".lock"):
			refs[name] = Line(gitDir, name)
		}
		return nil
	})
}

// ReadPackedRefs is ReadRefs for the packed ones alone, some of which a loose one may override.
func ReadPackedRefs(gitDir fs.FS, prefix string) (Refs, error) {
	file, err := gitDir.Open("packed-refs")
	if errors.Is(err, fs.ErrNotExist) {
		return Refs{}, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return ParsePackedRefs(file, prefix)
}

// ParsePackedRefs is ReadPackedRefs for the file's content.
func ParsePackedRefs(file io.Reader, prefix string) (Refs, error) {
	refs, in := Refs{}, &io.LimitedReader{R: file, N: maxPackedRefs}
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		switch value, name, _ := strings.Cut(lines.Text(), " "); {
		case strings.HasPrefix(value, "#") || strings.HasPrefix(value, "^"):
		case !IsName(value) || !fs.ValidPath(name) || len(refs) >= maxRefs:
			return nil, ErrRefs
		case strings.HasPrefix(name, prefix):
			refs[name] = value
		}
	}
	if lines.Err() != nil || in.N == 0 {
		return nil, ErrRefs
	}
	return refs, nil
}

// WithoutRefs returns the text of packed-refs, less some refs.
func WithoutRefs(packed string, gone map[string]bool) string {
	var out strings.Builder
	dropping := false
	for line := range strings.Lines(packed) {
		if _, name, _ := strings.Cut(strings.TrimSpace(line), " "); !strings.HasPrefix(line, "^") { // which belongs to the line above
			dropping = gone[name]
		}
		if !dropping {
			out.WriteString(line)
		}
	}
	return out.String()
}

// Line returns the first line of a small file such as HEAD, or "".
func Line(dir fs.FS, name string) string {
	file, err := dir.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxLine))
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(line)
}

// notInRefs is what git allows in no ref's name.
var notInRefs = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|/[./]|\.lock(/|$)|[./]$`)

// IsRef reports whether git would take name for that of a ref.
func IsRef(name string) bool { return strings.HasPrefix(name, "refs/") && !notInRefs.MatchString(name) }

// IsName reports whether text is an object's name, in hex.
func IsName(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}
