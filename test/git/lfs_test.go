//go:build linux

package git

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

// serveLFS stands in for the hosts among which GitHub spreads LFS.
func serveLFS(t *testing.T) {
	var objects sync.Map
	mux := http.NewServeMux()
	mux.HandleFunc("POST github.com/me/repo.git/info/lfs/objects/batch", func(w http.ResponseWriter, r *http.Request) {
		var batch struct {
			Operation string
			Objects   []struct {
				OID  string
				Size int
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil || len(batch.Objects) != 1 {
			http.Error(w, "one object is expected", http.StatusBadRequest)
			return
		}
		object := batch.Objects[0]
		actions := `"download": {"href": "https://github-cloud.githubusercontent.com/alambic/` + object.OID + `"}`
		if batch.Operation == "upload" {
			actions = `"upload": {"href": "https://github-cloud.s3.amazonaws.com/alambic/` + object.OID + `"}, "verify": {"href": "https://lfs.github.com/verify"}`
		}
		w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		fmt.Fprintf(w, `{"objects": [{"oid": %q, "size": %d, "authenticated": true, "actions": {%s}}]}`, object.OID, object.Size, actions)
	})
	mux.Handle("POST lfs.github.com/verify", internet.Text(""))
	mux.HandleFunc("PUT github-cloud.s3.amazonaws.com/alambic/{oid}", func(_ http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		objects.Store(r.PathValue("oid"), string(data))
	})
	mux.HandleFunc("GET github-cloud.githubusercontent.com/alambic/{oid}", func(w http.ResponseWriter, r *http.Request) {
		data, _ := objects.Load(r.PathValue("oid"))
		fmt.Fprint(w, data)
	})
	n := internet.InNamespace(t, filepath.Dir(box.Roots()))
	for _, name := range []string{"github.com", "lfs.github.com", "github-cloud.s3.amazonaws.com", "github-cloud.githubusercontent.com"} {
		n.Site(name, mux)
	}
}

func TestLFS(t *testing.T) {
	serveLFS(t)
	b := newBox(t)
	b.Host(`git init -q; git lfs install; git lfs track '*.bin'; git remote add origin https://github.com/me/repo.git
		git config --global lfs.locksVerify false; git config lfs.transfer.maxRetries 1`)
	const push = "git lfs push --object-id origin $(sha256sum <a.bin | cut -c-64)"
	b.Must("run", "--allow", "@github", "--", "sh", "-ec", "echo large >a.bin; git add -A; git commit -qm first; "+push)
	if stored := b.Host("git show HEAD:a.bin; rm -r a.bin .git/lfs/objects"); !strings.Contains(stored, "oid sha256:") {
		t.Errorf("the commit has %q", stored)
	}
	b.Must("run", "--allow", "@github-read", "--", "sh", "-ec", fails+"git checkout a.bin; grep -x large a.bin; echo other >a.bin; git add a.bin; fails "+push)
}
