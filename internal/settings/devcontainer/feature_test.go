package devcontainer

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheOrderOfFeatures(t *testing.T) {
	manifests := map[string]string{
		"r.test/a:1": `{"installsAfter": ["r.test/b", "r.test/absent"]}`, "r.test/b:1": `{"dependsOn": {"r.test/c:1": {}}}`, "r.test/c:1": `{}`, "r.test/d": `{}`,
		"r.test/loop:1": `{"dependsOn": {"r.test/pool:1": {}}}`, "r.test/pool:1": `{"dependsOn": {"r.test/loop:1": {}}}`,
		"r.test/far:1": `{"dependsOn": {"127.0.0.1:8080/a/b": {}}}`,
		"r.test/sly:1": `{"dependsOn": {"./secrets": {}}}`, "ghcr.io/devcontainers/features/docker-in-docker:2": `{}`,
	}
	for keys, want := range map[string]string{
		`"features": {"r.test/a:1": {}, "r.test/b:1": "2"}`:                                           "r.test/c:1 r.test/b:1 r.test/a:1 <nil>",
		`"features": {"r.test/a:1": {}, "r.test/d": {}}, "overrideFeatureInstallOrder": ["r.test/d"]`: "r.test/d r.test/a:1 <nil>",
		`"features": {"r.test/loop:1": {}}`:                                                           "wait for each other",
		`"features": {"r.test/far:1": {}}`:                                                            "of its own registry",
		`"features": {"r.test/sly:1": {}}`:                                                            "depends on a folder",
		`"features": {"ghcr.io/devcontainers/features/docker-outside-of-docker:1": {}}`:               "docker-in-docker:2 <nil>",
	} {
		c, err := read(t, "{"+keys+"}")
		if err != nil {
			t.Fatal(err)
		}
		features, err := sent(t, c).Resolve(func(source string) (string, error) { return manifests[source], nil })
		got := ""
		for _, f := range features {
			got += f.Source + " "
		}
		if got += fmt.Sprint(err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", keys, got)
		}
	}
}
