package launch

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"

	"github.com/jetable/jetable/internal/image"
	"github.com/jetable/jetable/internal/npm"
	"github.com/jetable/jetable/internal/preset"
)

// input returns the standard input of the recipe's script, which the caller must close.
func (recipe Recipe) input(ctx context.Context, base image.Image, remarks io.Writer) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		defer w.Close()
		if recipe.Package == "" {
			return
		}
		packages := preset.Resolve(preset.Image{NPM: []string{base.Mirrors.Npm}}, os.Getenv)
		source := npm.Source{Client: http.DefaultClient, Registries: packages.NPM, Arch: runtime.GOARCH}
		fmt.Fprintln(remarks, "downloading", recipe.Package)
		if err := source.Archive(ctx, recipe.Package, w); err != nil {
			fmt.Fprintf(remarks, "leaving %s to npm: %v\n", recipe.Package, err)
		}
	}()
	return r
}
