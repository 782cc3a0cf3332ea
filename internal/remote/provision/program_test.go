package provision

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

// publish makes Go's proxy a folder that has one release, whose jetable does nothing.
func publish(t *testing.T) {
	const mod = "module " + module + "\ngo 1.21\n"
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range map[string]string{"go.mod": mod, "cmd/jetable/main.go": "package main\nfunc main() {}\n"} {
		w, _ := archive.Create(module + "@v1.2.3/" + name)
		_, _ = w.Write([]byte(content))
	}
	proxy := t.TempDir()
	if err := errors.Join(archive.Close(), os.CopyFS(filepath.Join(proxy, module, "@v"), fstest.MapFS{
		"list": {Data: []byte("v1.2.3\n")}, "v1.2.3.info": {Data: []byte(`{"Version":"v1.2.3"}`)},
		"v1.2.3.mod": {Data: []byte(mod)}, "v1.2.3.zip": {Data: packed.Bytes()},
	})); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"GOPROXY": "file://" + proxy, "GONOPROXY": "none", "GOSUMDB": "off", "GOFLAGS": "-modcacherw", "GOMODCACHE": t.TempDir()} {
		t.Setenv(name, value)
	}
}

func TestAReleaseIsBuiltForAServerThatCannotRunThisOne(t *testing.T) {
	publish(t)
	data := t.TempDir()
	built, err := crossBuild(t.Context(), data, "1.2.3", runtime.GOARCH)
	if err := errors.Join(err, checkProgram(built, runtime.GOARCH)); err != nil {
		t.Fatal(err)
	}
	if err := checkProgram(built, "riscv64"); err == nil || !strings.Contains(err.Error(), "give the one for linux/riscv64") {
		t.Error(err)
	}
	if err := checkProgram("program.go", runtime.GOARCH); err == nil || !strings.Contains(err.Error(), "is not jetable") {
		t.Error(err)
	}
	for _, release := range []string{"(devel)", "v1.2.3+dirty", "v1.9.9"} {
		if _, err := crossBuild(t.Context(), data, release, runtime.GOARCH); err == nil || !strings.Contains(err.Error(), "give --binary") {
			t.Error(release, err)
		}
	}
}
