// Package job runs an agent unattended, from a file of instructions to an outcome.
//
// The file may come from anyone, so its front matter is under the trust rule.
// What the agent prints is shown and never believed: the outcome comes from the
// check's exit status and from what the host saw. The project is written by the
// guest, so no link in it is followed, and nothing in it is run.
package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jetable/jetable/internal/host/textfile"
	"github.com/jetable/jetable/internal/settings"
)

// maxSize is more than any model reads at once.
const maxSize = 4 << 20

// ErrNoFile means that a folder has no instructions.
var ErrNoFile = errors.New("there is no consignes.md or instructions.md")

// Instructions are a job's file, read but not yet claimed.
type Instructions struct {
	// Path is absolute.
	Path string
	// Text is what the agent is asked, without the front matter.
	Text     string
	Settings *settings.File
	content  []byte
}

// Find returns the path of the instructions in dir.
func Find(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var found []string
	for _, entry := range entries {
		if name := strings.ToLower(entry.Name()); name == "consignes.md" || name == "instructions.md" {
			found = append(found, entry.Name())
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%w in %s; write one, or name a file: jetable job FILE", ErrNoFile, dir)
	case 1:
		return filepath.Join(dir, found[0]), nil
	}
	return "", fmt.Errorf("%s has both %s; remove one, or name one: jetable job FILE", dir, strings.Join(found, " and "))
}

// Read reads instructions and their front matter.
func Read(path string) (*Instructions, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, mark, taken := splitName(filepath.Base(path)); taken && mark != NotStarted {
		return nil, fmt.Errorf("%s was taken already, and no job runs twice; to repeat it, copy it to a new name", path)
	}
	content, err := readContent(path)
	if err != nil {
		return nil, err
	}
	return parse(path, content)
}

// Prompt returns instructions that are in no file.
func Prompt(text string) (*Instructions, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, errors.New("the prompt is empty; write what the agent is to do")
	}
	return &Instructions{Text: text, content: []byte(text)}, nil
}

func readContent(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	switch {
	case errors.Is(err, syscall.ELOOP):
		return nil, fmt.Errorf("%s is a link, which could hand the agent any file of yours; put a copy there instead", path)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is not there; check the name, or whether another job has taken it", path)
	case err != nil:
		return nil, err
	}
	defer f.Close()
	return textfile.ReadOpen(f, maxSize)
}

func parse(path string, content []byte) (*Instructions, error) {
	text, err := textfile.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	in := &Instructions{Path: path, Settings: settings.NewFile(path, content), content: content}
	if text, err = readFrontMatter(text, in.Settings); err != nil {
		return nil, err
	}
	if in.Text = strings.TrimSpace(text); in.Text == "" {
		return nil, fmt.Errorf("%s has no instructions; write what the agent is to do", path)
	}
	return in, nil
}

// reportName is the file that the agent is asked to write.
func (in *Instructions) reportName() string {
	if name, _, _ := splitName(filepath.Base(in.Path)); strings.EqualFold(name, "consignes.md") {
		return "rapport.md"
	}
	return "report.md"
}
