package debian

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Kernel fetches the cloud kernel, and returns its files as they would be
// installed. Their modules.dep covers only the given drivers.
func (index Index) Kernel(ctx context.Context, arch string, drivers []string) (fs.FS, error) {
	var packed bytes.Buffer
	files := zip.NewWriter(&packed)
	add := func(name string, content []byte) error {
		w, err := files.CreateHeader(&zip.FileHeader{Name: name})
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	}
	version, found := "", modules{}
	for names := []string{"linux-image-cloud-" + arch}; len(names) > 0; names = names[1:] {
		err := index.Files(ctx, names[0], func(name string, content []byte) error {
			if rest, ok := strings.CutPrefix(name, "boot/vmlinuz-"); ok {
				version = rest
			}
			if stem, _, ok := strings.Cut(path.Base(name), ".ko"); ok {
				found[strings.ReplaceAll(stem, "-", "_")] = module{name, content}
			}
			return add(name, content)
		})
		if err != nil {
			return nil, err
		}
		for _, need := range index[names[0]].Depends {
			if strings.HasPrefix(need, "linux-") && strings.Contains(need, "-cloud-") {
				names = append(names, need)
			}
		}
	}

	dir := "usr/lib/modules/" + version + "/"
	var dependencies []byte
	for _, driver := range drivers {
		if order := found.loadOrder(driver, nil); len(order) > 0 {
			slices.Reverse(order)
			line := order[0] + ": " + strings.Join(order[1:], " ")
			dependencies = fmt.Appendln(dependencies, strings.ReplaceAll(line, dir, ""))
		}
	}
	if err := errors.Join(add(dir+"modules.dep", dependencies), files.Close()); err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
}

type module struct {
	path    string
	content []byte
}

// modules holds a kernel's by name. One that it lacks is built in.
type modules map[string]module

// loadOrder adds to order the paths of what a module needs, and then its own.
func (all modules) loadOrder(name string, order []string) []string {
	m, ok := all[strings.ReplaceAll(name, "-", "_")]
	if !ok || slices.Contains(order, m.path) {
		return order
	}
	if unpacked, err := decompress(m.content); err == nil {
		elf, _ := io.ReadAll(unpacked)
		_, needs, _ := strings.Cut(string(elf), "\x00depends=")
		needs, _, _ = strings.Cut(needs, "\x00")
		for need := range strings.SplitSeq(needs, ",") {
			order = all.loadOrder(need, order)
		}
	}
	return append(order, m.path)
}
