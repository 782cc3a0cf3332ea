// Command image builds jetable's container image, as an archive that `docker load`,
// `podman load`, `skopeo copy` and `ctr images import` read. It needs no engine and no root.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/jetable/jetable/internal/host/dirs"
	"github.com/jetable/jetable/internal/host/disk"
	"github.com/jetable/jetable/internal/image"
)

type options struct {
	bin, output, tag, cache string
	images                  string
	cpus                    int
	memory, disk            string
}

func main() {
	var o options
	flag.StringVar(&o.bin, "bin", "bin", "the `folder` that has jetable and jetable-guest")
	flag.StringVar(&o.output, "o", "dist/jetable-image.tar", "the `file` to write")
	flag.StringVar(&o.tag, "tag", "localhost/jetable:dev", "the image's `name`")
	flag.StringVar(&o.images, "images", "", "`names` of your jetable images to offer as templates beside the default one, with commas between")
	flag.IntVar(&o.cpus, "cpus", 1, "the servers' --cpus")
	flag.StringVar(&o.memory, "memory", "512M", "the servers' --memory `size`")
	flag.StringVar(&o.disk, "disk", "10G", "the servers' --disk `size`")
	flag.StringVar(&o.cache, "cache", "", "a `folder` that keeps all but jetable itself for the next build, which then gets no updates from Debian")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := build(ctx, o); err != nil {
		fmt.Fprintln(os.Stderr, "cannot build the container image:", err)
		os.Exit(1)
	}
	fmt.Fprintln(os.Stderr, "wrote", o.tag, "to", o.output)
}

func build(ctx context.Context, o options) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("%q is no flag; see -help", flag.Arg(0))
	}
	if _, err := name.NewTag(o.tag, name.StrictValidation); err != nil {
		return fmt.Errorf("%w; give one such as registry.example/jetable:1", err)
	}
	d, err := dirs.Find()
	if err != nil {
		return err
	}
	images := map[string]image.Image{}
	for _, name := range append(strings.FieldsFunc(o.images, func(r rune) bool { return r == ',' || r == ' ' }), image.DefaultName) {
		if images[name], err = (image.Store{Dir: d.Images()}).Get(name); err != nil {
			return err
		}
	}
	work, err := disk.NewWorkDir(d.Images() + "/work") // where the images can be linked to
	if err != nil {
		return err
	}
	defer work.Close()
	system, err := systemLayer(ctx, o, images, work.Path)
	if err != nil {
		return err
	}
	program, err := programLayer(o, work.Path)
	if err != nil {
		return err
	}
	return writeArchive(o.output, o.tag, system, program)
}
