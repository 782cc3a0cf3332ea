//go:build linux && slow

package walls

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
)

func TestHostToolsReachTheNetworkWithNoVariables(t *testing.T) {
	b := behind(t, settings.Process)
	world := internet.InNamespace(t, filepath.Dir(box.Roots()))
	world.Site("ok.test", internet.Text("reached"))
	no := world.Site("no.test", internet.Text("reached"))
	b.Host("cp " + must(filepath.Abs("testdata")) + "/* .; CGO_ENABLED=0 GOCACHE=" + must(os.UserCacheDir()) + "/go-build go build -trimpath -o fetch fetch.go")
	s := b.Start("--allow", "ok.test")
	for _, client := range []string{
		"curl -fsS", "./fetch", "java -XX:TieredStopAtLevel=1 Get.java",
		// Without its variable, Node trusts only the roots that were built into it, and never the fixtures'.
		"node --use-openssl-ca -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)'",
	} {
		client = "env -i PATH=$PATH " + client
		if strings.Contains(client, "node") {
			client = strings.Replace(client, "env -i", "env -i SSL_CERT_FILE=$SSL_CERT_FILE", 1)
		}
		box.Equal(t, s.Must(client+" https://ok.test"), "reached")
		fails(t, s, client+" https://no.test")
	}
	if no.Arrivals() > 0 {
		t.Error("no.test was reached")
	}
}

func must(text string, err error) string {
	if err != nil {
		panic(err)
	}
	return text
}
