//go:build linux && kubernetes

// Package kubernetes installs the shipped manifests and container image in a real
// cluster, and drives them with E2B's own SDK. `make test-kubernetes` runs it.
package kubernetes

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/cluster"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/sdk"
)

const (
	manifests  = "../../deploy/kubernetes/"
	key        = "e2b_0123456789abcdef0123456789abcdef01234567"
	storageKey = "fedcba9876543210fedcba9876543210"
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
	// volume is the folder that both nodes have, in place of a network's file system.
	volume string
}

func install(t *testing.T) installation {
	world := internet.InNamespace(t, filepath.Dir(box.Roots()))
	world.Point("web.test", "198.51.100.7")
	world.Point("registry.test", "198.51.100.8")
	world.Site("web.test", internet.Text("outside"))
	serveRegistry(t, world)

	volume, err := os.MkdirTemp("", "jetable-volume-")
	if err == nil {
		t.Cleanup(func() { _ = os.RemoveAll(volume) })
		err = os.Chown(volume, 1000, 1000)
	}
	if err != nil {
		t.Fatal(err)
	}
	in := installation{Cluster: cluster.Start(t, store()), t: t, volume: volume}
	t.Cleanup(func() {
		if t.Failed() {
			pods, _ := in.Try("", "get", "pods", "-A", "-o", "wide")
			t.Log(pods)
		}
	})
	in.Import(archive())

	manifest, err := os.ReadFile(manifests + "jetable.yaml")
	if err != nil {
		t.Fatal(err)
	}
	// The servers are told of the stand-ins, and trust their authority.
	in.Apply(strings.NewReplacer("- --plain-http\n          env:\n", `- --plain-http
            - --pool=1
            - --allow=web.test
            - --add-host=web.test:198.51.100.7
            - --allow=registry.test
            - --add-host=registry.test:198.51.100.8
          env:
            - {name: SSL_CERT_FILE, value: /etc/jetable/roots.pem}
`, "\ndata:\n", fmt.Sprintf("\ndata:\n  roots.pem: %q\n", box.Authority().PEM())).Replace(string(manifest)))
	in.Kubectl(servers, "create", "secret", "generic", "jetable", "--from-literal=api-key="+key, "--from-literal=storage-key="+storageKey)
	in.awaitServers()
	return in
}

// addVolumeAndTenants follows docs/kubernetes.md. It replaces both servers.
func (in installation) addVolumeAndTenants() {
	in.Apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "store"},
		"spec": {"accessModes": ["ReadWriteMany"], "capacity": {"storage": "100Gi"}, "hostPath": {"path": %q}}}`, in.volume))
	in.Kubectl("apply", "-f", manifests+"volume.yaml")
	in.Kubectl(servers, "create", "secret", "generic", "jetable-keys", "--from-literal=keys="+tenantKeys)
	in.Kubectl(servers, "rollout", "pause", "deployment", "jetable")
	for _, patch := range []string{"volume-patch.yaml", "keys-patch.yaml"} {
		in.Kubectl(servers, "patch", "deployment", "jetable", "--type=json", "--patch-file", manifests+patch)
	}
	in.Kubectl(servers, "rollout", "resume", "deployment", "jetable")
	in.Kubectl(servers, "rollout", "status", "deployment", "jetable", "--timeout=5m")
	in.awaitServers()
	box.Holds(in.t, in.Kubectl(servers, "get", "pods", "-o", "jsonpath={.items[*].spec.nodeName}"), in.Nodes[0].Name, in.Nodes[1].Name)
}

// serverOn returns a field of the server's pod on a node.
func (in installation) serverOn(node *cluster.Node, field string) string {
	return in.Kubectl(servers, "get", "pods", "--field-selector", "spec.nodeName="+node.Name, "-o", "jsonpath={.items[0]."+field+"}")
}

// run runs a subtest, and shows the pods' logs if it fails.
func (in installation) run(name string, test func(installation)) bool {
	return in.t.Run(name, func(t *testing.T) {
		in := installation{Cluster: in.For(t), t: t, volume: in.volume}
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

// prelude gives each script the options a and b, which lead to one replica each, in the order of their nodes.
const prelude = `import assert from 'node:assert/strict'
import http from 'node:http'
import * as e2b from 'e2b'
const { Sandbox } = e2b, id = process.env.ID
const [a, b] = process.env.REPLICAS.split(' ').map(host => ({ apiUrl: 'http://' + host + ':7457', sandboxUrl: 'http://' + host + ':7457', requestTimeoutMs: 300_000 }))
const hour = { timeoutMs: 3_600_000 }
const run = async (s, command) => (await s.commands.run(command, { timeoutMs: 0 })).stdout.trim()
// echo asks the process that was started first, which lives only in the machine's memory.
const echo = s => run(s, 'curl -sS localhost:8000')
const tenants = Object.fromEntries(process.env.TENANTS.split('\n').map(line => line.split(' ')))
// admitted makes requests at once, of each replica in turn, and returns what those gave that no quota refused.
const admitted = async (count, request, refusal) => (await Promise.all(Array.from({ length: count }, (_, i) => request([a, b][i % 2], i).then(
	value => [value], e => { assert.ok(e instanceof e2b.RateLimitError, e); assert.match(e.message, refusal); return [] })))).flat()
const killAll = async as => (await Promise.all((await Sandbox.list(as).nextItems()).map(s => Sandbox.kill(s.sandboxId, as)))).length
`

// script runs JavaScript that has the prelude and a sandbox's id, and returns what it prints.
func (in installation) script(id, text string) string {
	in.t.Helper()
	return (&sdk.Server{Box: box.New(in.t)}).Run(in.t, prelude+text, in.variables(id)...)
}

func (in installation) variables(id string) []string {
	replicas := in.Kubectl(servers, "get", "pods", "--sort-by=.spec.nodeName", "-o", "jsonpath={.items[*].status.podIP}")
	return []string{"E2B_API_KEY=" + key, "REPLICAS=" + replicas, "ID=" + id, "TENANTS=" + tenantKeys}
}

// background is script for one that goes on. It returns once that has printed a line, with what waits for its success.
func (in installation) background(id, text string) (wait func()) {
	in.t.Helper()
	var stderr strings.Builder
	command := (&sdk.Server{Box: box.New(in.t)}).Node(prelude+text, in.variables(id)...)
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		in.t.Fatal(err)
	}
	hung := time.AfterFunc(box.Patience/2, func() { _ = command.Process.Kill() })
	in.t.Cleanup(func() { hung.Reset(0) })
	wait = func() {
		if err := command.Wait(); err != nil {
			in.t.Fatal(err, &stderr)
		}
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		wait()
	}
	return wait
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
	b.Env = append(b.Env, "JETABLE_API_KEY="+key, "JETABLE_STORAGE_KEY="+storageKey, "KUBECONFIG="+kubeconfig)
	s := sdk.Serve(in.t, b, append([]string{"--kubernetes", "--pod-image=localhost/jetable:dev", "--pool=0", "--cpus=1", "--memory=512M", "--disk=10G"}, flags...)...)
	s.Key = key
	return s
}
