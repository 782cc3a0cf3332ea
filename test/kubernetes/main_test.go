//go:build linux && kubernetes

// Package kubernetes installs the shipped manifests and container image in a real
// cluster, and drives them with E2B's own SDK. `make test-kubernetes` runs it.
package kubernetes

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/cluster"
	"github.com/jetable/jetable/test/fixture/sdk"
)

const (
	manifests = "../../deploy/kubernetes/"
	key       = "e2b_0123456789abcdef0123456789abcdef01234567"
	// servers and sandboxes give kubectl a namespace.
	servers, sandboxes = "-n=jetable", "-n=jetable-sandboxes"
)

func TestMain(m *testing.M) { box.Main(m, sdk.Install, buildImage) }

func store() string { return filepath.Join(box.Store(), "kubernetes") }

func archive() string { return filepath.Join(filepath.Dir(box.Program()), "image.tar") }

func buildImage() error {
	command := exec.Command("go", "run", "../../deploy/image", "-bin", filepath.Dir(box.Program()), "-cache", store(), "-o", archive())
	command.Env = append(os.Environ(), "JETABLE_HOME=", "XDG_DATA_HOME="+box.Store())
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// An installation is jetable in a cluster.
type installation struct {
	*cluster.Cluster
	t *testing.T
}

func install(t *testing.T) installation {
	in := installation{Cluster: cluster.Start(t, store()), t: t}
	t.Cleanup(func() {
		if t.Failed() {
			pods, _ := in.Try("", "get", "pods", "-A", "-o", "wide")
			t.Log(pods)
		}
	})
	in.Import(archive())

	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "outside") }))
	_ = web.Listener.Close()
	var err error
	if web.Listener, err = net.Listen("tcp", "198.51.100.7:80"); err != nil {
		t.Fatal(err)
	}
	web.Start()
	t.Cleanup(web.Close)

	manifest, err := os.ReadFile(manifests + "jetable.yaml")
	if err != nil {
		t.Fatal(err)
	}
	in.Apply(strings.Replace(string(manifest), "- --plain-http\n", `- --plain-http
            - --pool=1
            - --allow=web.test
            - --add-host=web.test:198.51.100.7
`, 1))
	in.Kubectl(servers, "create", "secret", "generic", "jetable", "--from-literal=api-key="+key)
	in.awaitServers()
	return in
}

// run runs a subtest, and shows the pods' logs if it fails.
func (in installation) run(name string, test func(installation)) bool {
	return in.t.Run(name, func(t *testing.T) {
		in := installation{Cluster: in.For(t), t: t}
		defer func() {
			if t.Failed() {
				for namespace, label := range map[string]string{servers: "app.kubernetes.io/name", sandboxes: "jetable/role"} {
					logs, _ := in.Try("", namespace, "logs", "--prefix", "--tail=50", "--ignore-errors", "-l", label)
					t.Log(regexp.MustCompile(`.*"msg":"request".*\n?`).ReplaceAllString(logs, ""))
				}
			}
		}()
		test(in)
	})
}

// awaitServers returns once there are two, and none of those that they replace.
func (in installation) awaitServers() {
	in.t.Helper()
	in.Await("the rollout", "2 2 2", servers, "get", "deployment", "jetable", "-o", "jsonpath={.status.replicas} {.status.updatedReplicas} {.status.readyReplicas}")
	in.Await("two servers", "true true", servers, "get", "pods", "-o", "jsonpath={.items[*].status.containerStatuses[0].ready}")
}

// prelude gives each script the options a and b, which lead to one replica each.
const prelude = `import assert from 'node:assert/strict'
import http from 'node:http'
import * as e2b from 'e2b'
const { Sandbox } = e2b, id = process.env.ID
const [a, b] = process.env.REPLICAS.split(' ').map(host => ({ apiUrl: 'http://' + host + ':7457', sandboxUrl: 'http://' + host + ':7457', requestTimeoutMs: 300_000 }))
const hour = { timeoutMs: 3_600_000 }
const run = async (s, command) => (await s.commands.run(command, { timeoutMs: 0 })).stdout.trim()
// echo asks the process that was started first, which lives only in the machine's memory.
const echo = s => run(s, 'curl -sS localhost:8000')
`

// script runs JavaScript that has the prelude and a sandbox's id, and returns what it prints.
func (in installation) script(id, text string) string {
	in.t.Helper()
	replicas := in.Kubectl(servers, "get", "pods", "-o", "jsonpath={.items[*].status.podIP}")
	return (&sdk.Server{Box: box.New(in.t)}).Run(in.t, prelude+text, "E2B_API_KEY="+key, "REPLICAS="+replicas, "ID="+id)
}

// podsOf returns kubectl's arguments to print a field of a sandbox's pods.
func podsOf(id, field string) []string {
	return []string{sandboxes, "get", "pods", "-l", "jetable/sandbox=" + id, "-o", "jsonpath={.items[*]." + field + "}"}
}

// serverConfig returns a kubeconfig with the manifests' rights.
func (in installation) serverConfig() string {
	return in.Config("server", in.Kubectl(servers, "create", "token", "jetable"), "jetable-sandboxes")
}

// outside starts a server that is no pod.
func (in installation) outside(flags ...string) *sdk.Server {
	in.t.Helper()
	return in.outsideWith(in.serverConfig(), flags...)
}

func (in installation) outsideWith(kubeconfig string, flags ...string) *sdk.Server {
	in.t.Helper()
	b := box.New(in.t)
	b.Env = append(b.Env, "JETABLE_API_KEY="+key, "KUBECONFIG="+kubeconfig)
	s := sdk.Serve(in.t, b, append([]string{"--kubernetes", "--pod-image=localhost/jetable:dev", "--pool=0", "--cpus=1", "--memory=512M", "--disk=10G"}, flags...)...)
	s.Key = key
	return s
}
