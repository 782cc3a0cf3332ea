package main

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/jetable/jetable/internal/serve/kube/pod"
)

// writeArchive writes Docker's format. tarball.Write would compress gigabytes that the next program unpacks at once.
func writeArchive(path, tag string, layers ...layer) error {
	config := v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
		Entrypoint: []string{"jetable"}, User: fmt.Sprintf("%d:%[1]d", pod.User), WorkingDir: "/",
		Env: []string{"PATH=/" + programs + ":/usr/bin", "HOME=" + pod.Home},
	}}
	entry := tarball.Descriptor{RepoTags: []string{tag}}
	for _, l := range layers {
		name := filepath.Base(string(l))
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, v1.Hash{Algorithm: "sha256", Hex: strings.TrimSuffix(name, ".tar")})
		entry.Layers = append(entry.Layers, name)
	}
	configText, err := json.Marshal(config)
	if err != nil {
		return err
	}
	entry.Config = fmt.Sprintf("%x.json", sha256.Sum256(configText))
	manifest, err := json.Marshal(tarball.Manifest{entry})
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(f)
	err = errors.Join(addText(archive, "manifest.json", manifest), addText(archive, entry.Config, configText))
	for i, l := range layers {
		err = errors.Join(err, addFile(archive, entry.Layers[i], string(l)))
	}
	return errors.Join(err, archive.Close(), f.Close())
}

func addText(archive *tar.Writer, name string, text []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}); err != nil {
		return err
	}
	_, err := archive.Write(text)
	return err
}

func addFile(archive *tar.Writer, name, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, f)
	return err
}
