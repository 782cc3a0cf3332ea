package debian

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
)

// An Index holds packages by name.
type Index map[string]Package

// A Package is one version of one.
type Package struct {
	Version string
	// Depends names what it needs, without versions or alternatives.
	Depends []string
	file    file
}

// fields reads one paragraph of a control file.
func fields(paragraph string) map[string]string {
	values := map[string]string{}
	name, start, at := "", 0, 0
	for line := range strings.Lines(paragraph) {
		if line[0] != ' ' && line[0] != '\t' {
			name, _, _ = strings.Cut(line, ":")
			start = at + min(len(name)+1, len(line))
		}
		at += len(line)
		values[name] = strings.TrimSpace(paragraph[start:at])
	}
	return values
}

func (index Index) add(mirror, text string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		f := fields(paragraph)
		if old, ok := index[f["Package"]]; f["Package"] == "" || ok && compareVersions(old.Version, f["Version"]) >= 0 {
			continue
		}
		size, _ := strconv.ParseInt(f["Size"], 10, 64)
		p := Package{Version: f["Version"], file: file{mirror + "/" + f["Filename"], f["SHA256"], size}}
		for need := range strings.SplitSeq(f["Depends"], ",") {
			if words := strings.Fields(need); len(words) > 0 {
				p.Depends = append(p.Depends, words[0])
			}
		}
		index[f["Package"]] = p
	}
}

// compareVersions looks only at the numbers, which is enough within one release.
func compareVersions(a, b string) int {
	numbers := func(version string) []string {
		return strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' })
	}
	return slices.CompareFunc(numbers(a), numbers(b), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
}

// Fetch returns a package's .deb file.
func (index Index) Fetch(ctx context.Context, name string) ([]byte, error) {
	p, ok := index[name]
	if !ok {
		return nil, fmt.Errorf("the mirror has no package %s", name)
	}
	return p.file.fetch(ctx)
}

// Files fetches a package, and gives each of its regular files to visit.
func (index Index) Files(ctx context.Context, name string, visit func(path string, content []byte) error) error {
	deb, err := index.Fetch(ctx, name)
	if err != nil {
		return err
	}
	data, err := decompress(dataMember(deb))
	if err != nil {
		return err
	}
	for files := tar.NewReader(data); ctx.Err() == nil; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot unpack %s: %w", name, err)
		}
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(files)
			if err == nil {
				err = visit(path.Clean(header.Name), content)
			}
			if err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

// dataMember returns the files' part of a package, which is an ar archive.
func dataMember(deb []byte) []byte {
	const headerSize = 60
	for rest := bytes.TrimPrefix(deb, []byte("!<arch>\n")); len(rest) >= headerSize; {
		size, err := strconv.Atoi(strings.TrimSpace(string(rest[48:58])))
		if err != nil || size < 0 || size > len(rest)-headerSize {
			break
		}
		if bytes.HasPrefix(rest, []byte("data.tar")) {
			return rest[headerSize:][:size]
		}
		rest = rest[min(headerSize+size+size%2, len(rest)):]
	}
	return nil
}
