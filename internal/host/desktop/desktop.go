// Package desktop reaches the user's clipboard and browser, through the programs that the system has for them.
package desktop

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jetable/jetable/internal/host/hostpath"
)

// MaxImage bounds what is read from the clipboard.
const MaxImage = 64 << 20

// A Desktop runs programs of the user's, and none from the folders that a guest can write.
type Desktop struct{ Shared []string }

// Command returns a program to run, outside the project and with no variable that leads into it.
func (d Desktop) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	safe := func(path string) bool { return filepath.IsAbs(path) && !hostpath.LeadsThrough(d.Shared, path) }
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !safe(dir) })
	command := exec.CommandContext(ctx, "/", args...)
	command.Args[0], command.Dir, command.Err = name, "/", &exec.Error{Name: name, Err: exec.ErrNotFound}
	command.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { // as direnv sets LD_LIBRARY_PATH
		return slices.ContainsFunc(strings.FieldsFunc(pair, func(r rune) bool { return r == '=' || r == ':' || r == ' ' }), func(word string) bool {
			return filepath.IsAbs(word) && !safe(word)
		}) && !strings.HasPrefix(pair, "HOME=")
	})
	command.Env = append(command.Env, "PATH="+strings.Join(path, string(os.PathListSeparator)))
	if strings.Contains(name, "/") {
		path = []string{""}
	}
	for _, dir := range path {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && (safe(program) || program == self) {
			command.Path, command.Err = program, nil
			break
		}
	}
	return command
}

// self is this very program, even if its file has been replaced.
const self = "/proc/self/exe"

// Self is Command for this program.
func (d Desktop) Self(ctx context.Context, args ...string) *exec.Cmd {
	program, _ := os.Executable()
	if hostpath.Exists(self) {
		program = self
	}
	return d.Command(ctx, program, args...)
}

// appleScript prints the clipboard's image. AppleScript's own output would spell it in hexadecimal.
const appleScript = `ObjC.import("AppKit")
const image = $.NSImage.alloc.initWithPasteboard($.NSPasteboard.generalPasteboard)
if (!image.isNil() && $.NSPasteboard.generalPasteboard.stringForType("public.file-url").isNil())
  $.NSFileHandle.fileHandleWithStandardOutput.writeData(
    $.NSBitmapImageRep.imageRepWithData(image.TIFFRepresentation).representationUsingTypeProperties($.NSBitmapImageFileTypePNG, $()))`

// Image returns the image on the clipboard, and its file's extension. It returns nil if there is none.
func (d Desktop) Image(ctx context.Context) (image []byte, extension string) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	readers := [][]string{{"osascript", "-l", "JavaScript", "-e", appleScript}}
	if runtime.GOOS != "darwin" {
		readers = nil
		for _, kind := range []string{"image/png", "image/jpeg"} {
			readers = append(readers, []string{"wl-paste", "--no-newline", "--type", kind}, []string{"xclip", "-selection", "clipboard", "-t", kind, "-o"})
		}
	}
	for _, reader := range readers {
		var out bytes.Buffer
		command := d.Command(ctx, reader[0], reader[1:]...)
		stdout, err := command.StdoutPipe()
		if err != nil || command.Start() != nil {
			continue
		}
		_, _ = io.Copy(&out, io.LimitReader(stdout, MaxImage))
		_ = stdout.Close()
		if kind, ok := strings.CutPrefix(http.DetectContentType(out.Bytes()), "image/"); command.Wait() == nil && ok {
			return out.Bytes(), "." + kind
		}
	}
	return nil, ""
}

// Open has the browser open an address that starts with http.
func (d Desktop) Open(address string) error {
	preferred, _, _ := strings.Cut(os.Getenv("BROWSER"), ":")
	system := map[string]string{"darwin": "open"}[runtime.GOOS]
	for _, line := range []string{preferred, system, "xdg-open", "wslview"} {
		words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return strings.Contains(word, "%s") })
		if len(words) == 0 {
			continue
		}
		command := d.Command(context.Background(), words[0], append(words[1:], address)...)
		command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // it may become the browser, and outlive jetable
		if command.Start() != nil {
			continue
		}
		ended := make(chan error, 1)
		go func() { ended <- command.Wait() }()
		select {
		case err := <-ended:
			if err == nil {
				return nil
			}
		case <-time.After(time.Second):
			return nil
		}
	}
	return errors.New("no browser could be started; set BROWSER, or copy the link")
}
