package settings

import (
	"slices"
	"strings"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/settings/toolchain"
)

// adoptToolchain takes in the versions that the folders' files ask for. Nothing here stops a start:
// those files are there for other programs, and the user may not care about them.
func (s *Settings) adoptToolchain(d dirs.Dirs, folders []string) {
	if s.NoToolchain || s.Project == "" || s.Isolation.Has(HostFiles) || s.DevContainer != nil && s.DevContainer.Image != "" {
		return
	}
	for _, folder := range folders {
		for _, file := range toolchain.Read(folder) {
			if file.Err != nil {
				s.Notes = append(s.Notes, "going on without the tools of "+file.Path+": "+file.Err.Error())
				continue
			}
			if len(file.Asks()) > 0 {
				if trusted, _ := NewFile(file.Path, file.Content).trusted(d); !trusted { // a damaged consent is none
					file.Tools = s.withoutUntrusted(file)
				}
			}
			s.Toolchain = toolchain.Merge(s.Toolchain, file.Tools...)
		}
	}
}

func (s *Settings) withoutUntrusted(file toolchain.File) []toolchain.Tool {
	var names []string
	for _, t := range file.Tools {
		if t.NeedsTrust() {
			names = append(names, t.String())
		}
	}
	s.Notes = append(s.Notes, "going on without "+strings.Join(names, ", ")+", whose installation runs commands that the project chose; `jetable trust "+printable.Word(file.Path)+"` allows that")
	return slices.DeleteFunc(file.Tools, toolchain.Tool.NeedsTrust)
}
