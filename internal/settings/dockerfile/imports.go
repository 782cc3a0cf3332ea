package dockerfile

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/jetable/jetable/internal/host/printable"
	"github.com/jetable/jetable/internal/wire"
)

// An Import is what one COPY --from reads. Its files must be in Dir when the script starts.
type Import struct {
	Dir string
	// Image is a reference, unless it is an earlier Stage that they come from.
	Image string
	Stage *Build
	// Export is a script for that stage's machine, which writes them as a tar archive.
	Export string
}

// importFrom returns the folder in which the sources will be.
func (t *translation) importFrom(from string, sources []string) string {
	at := find(t.earlier, from)
	if same := slices.IndexFunc(t.imports, func(i Import) bool { return i.Image == from }); at < 0 && same >= 0 {
		return t.imports[same].Dir
	}
	i := Import{Dir: fmt.Sprint(wire.InputDir, "/", len(t.imports)), Image: from}
	if at >= 0 {
		stage := t.build
		stage.Target = strconv.Itoa(at)
		i.Image, i.Stage, i.Export = "", &stage, "out=$(mktemp -d -p /var/tmp)\nfor source in"
		for _, source := range sources {
			i.Export += " " + pattern(source)
		}
		// A link that is named is followed here, where it leads somewhere.
		i.Export += `; do mkdir -p "$out${source%/*}"; cp -pRH "$source" "$out${source%/*}/"; done; tar -cf - -C "$out" .`
	}
	t.imports = append(t.imports, i)
	return i.Dir
}

// pattern quotes an absolute path for the shell, but for its wildcards.
func pattern(source string) string {
	return regexp.MustCompile(`[^][*?]+`).ReplaceAllStringFunc(path.Clean("/"+source), printable.Word)
}

// Images checks every stage that the target needs, and returns the images that they use. The first is its base.
func (b Build) Images(arch string) (images []string, err error) {
	const mostStages = 64
	seen := map[string]bool{}
	for queue := []Build{b}; len(queue) > 0; queue = queue[1:] {
		base, err := queue[0].Base(arch)
		if err != nil {
			return nil, err
		}
		plan, err := queue[0].Plan(arch, nil)
		if err != nil {
			return nil, err
		}
		images = append(images, base)
		for _, i := range plan.Imports {
			if i.Stage == nil {
				images = append(images, i.Image)
			} else if !seen[i.Stage.Target] {
				seen[i.Stage.Target], queue = true, append(queue, *i.Stage)
			}
		}
		if len(seen) > mostStages {
			return nil, fmt.Errorf("the Dockerfile copies from over %d stages", mostStages)
		}
	}
	return images, nil
}
