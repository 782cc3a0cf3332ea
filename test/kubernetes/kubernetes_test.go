//go:build linux && kubernetes

package kubernetes

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/hosts"
)

func TestKubernetes(t *testing.T) {
	in := install(t)
	var id string
	if !in.run("one sandbox through two replicas", func(in installation) { id = in.createAndUse() }) {
		return
	}
	in.run("least privilege", func(in installation) { in.checkPrivileges(id) })
	in.run("pause and fork without a volume", func(in installation) { in.withoutVolume(id) })
	if !in.run("new servers, with a volume and tenants", installation.addVolumeAndTenants) {
		return
	}
	in.run("pause and snapshots on a volume", func(in installation) { in.withVolume(id) })
	in.run("paused on one node and resumed on the other", func(in installation) { in.moveBetweenNodes(id) })
	in.run("quotas across replicas", installation.quotasAcrossReplicas)
	in.run("built templates on both nodes", installation.templatesOnBothNodes)
	in.run("Vercel's SDK", installation.useVercel)
	in.run("the cluster's quota", installation.overQuota)
	in.run("a lost pod", func(in installation) { in.losePod(id) })
	in.run("a lost node", installation.loseNode)
	in.run("no orphan while all servers are down", installation.allServersDown)
	in.run("no orphan when a server dies in a create", installation.dieInCreate)
	in.run("as a host", installation.conform)
	in.run("the KVM resource", installation.askForKVM)
}

func (in installation) createAndUse() string {
	spares := []string{sandboxes, "get", "pods", "-l", "jetable/role=spare", "-o"}
	in.Await("one spare pod", "Running", append(spares, "jsonpath={.items[*].status.phase}")...)
	spare := in.Kubectl(append(spares, "jsonpath={.items[*].metadata.name}")...)
	id := in.script("", `
		const metrics = async () => (await fetch(a.apiUrl + '/metrics', { headers: { 'X-Api-Key': process.env.E2B_API_KEY } })).text()
		while (!/^jetable_pool_sandboxes 1$/m.test(await metrics())) await new Promise(go => setTimeout(go, 500))
		const made = await Sandbox.create({ ...a, ...hour, metadata: { job: '7' }, envs: { GREETING: 'hello' } })
		await made.files.write('note', 'written through a')
		const cat = await made.commands.run('cat', { background: true, stdin: true, timeoutMs: 0 })
		await cat.disconnect()

		const s = await Sandbox.connect(made.sandboxId, b)
		assert.equal(await run(s, 'echo $GREETING; cat note'), 'hello\nwritten through a')
		const again = await s.commands.connect(cat.pid, { timeoutMs: 0 })
		await made.commands.sendStdin(cat.pid, 'across replicas')
		await made.commands.closeStdin(cat.pid)
		assert.equal((await again.wait()).stdout, 'across replicas')
		const large = crypto.getRandomValues(new Uint8Array(65536))
		await s.files.write('large', new Blob(Array(32).fill(large)))
		assert.deepEqual((await made.files.read('large', { format: 'bytes' })).slice(-65536), large)
		assert.equal(await (await fetch(await s.downloadUrl('note'))).text(), 'written through a')

		await s.files.write('echo.pl', 'use IO::Socket::INET; $l = IO::Socket::INET->new(LocalPort => 8000, Listen => 5); $| = 1; print "up";' +
			'while ($c = $l->accept) { while (<$c>) { last if /^\\r/ } print $c "HTTP/1.0 200 OK\\r\\n\\r\\nin memory"; close $c }')
		await new Promise(up => s.commands.run('perl echo.pl', { background: true, timeoutMs: 0, onStdout: up }))
		const reply = await new Promise(got => http.get(a.apiUrl, { headers: { host: s.getHost(8000) } }, got))
		assert.equal((await reply.toArray()).join(''), 'in memory')

		assert.equal(await run(s, 'curl -sS web.test'), 'outside')
		await assert.rejects(run(s, 'curl -fsS http://198.51.100.7'), e2b.CommandExitError)
		await made.updateNetwork({ denyOut: ['0.0.0.0/0'] })
		await assert.rejects(run(s, 'curl -fsS web.test'), e2b.CommandExitError)
		await assert.rejects(made.updateNetwork({ allowOut: ['other.test'] }), /policy does not allow/)

		await made.setTimeout(7_200_000)
		const listed = await Sandbox.list({ ...b, query: { metadata: { job: '7' } } }).nextItems()
		assert.deepEqual(listed.map(each => [each.sandboxId, each.state, each.memoryMB]), [[s.sandboxId, 'running', 512]])
		assert.ok(listed[0].endAt - Date.now() > 7_000_000)
		assert.ok((await s.getMetrics()).at(-1).memUsed > 0)
		console.log(s.sandboxId)
		process.exit()`)
	if pod := in.Kubectl(podsOf(id, "metadata.name")...); pod != spare {
		in.t.Errorf("the sandbox is in %q, and the spare was %q", pod, spare)
	}
	return id
}

func (in installation) checkPrivileges(id string) {
	const look = `grep -E '^(Uid|CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/1/status | tr -s '\t\n' '  '; test -e /run/secrets || test -w /usr/share/jetable-data/jetable || echo bare`
	const want = "Uid: 1000 1000 1000 1000 CapEff: 0000000000000000 CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2 bare"
	if got := in.Kubectl(sandboxes, "exec", in.Kubectl(podsOf(id, "metadata.name")...), "--", "sh", "-c", look); got != want {
		in.t.Errorf("the pod has %s", got)
	}
	for _, right := range [][]string{{servers, "get", "secrets"}, {servers, "create", "pods"}, {sandboxes, "create", "pods", "--subresource=exec"}, {sandboxes, "update", "resourcequotas"}, {"-A", "list", "nodes"}} {
		if answer, _ := in.Try("", append([]string{"auth", "can-i", "--as=system:serviceaccount:jetable:jetable"}, right...)...); answer != "no" {
			in.t.Errorf("may the servers %s? %s", right, answer)
		}
	}
}

func (in installation) withoutVolume(id string) {
	in.script(id, `
		const s = await Sandbox.connect(id, a)
		await assert.rejects(s.createSnapshot(), /need a volume/)
		assert.equal(await s.pause(), true)
		assert.equal((await Sandbox.getInfo(id, b)).state, 'paused')
		assert.equal(await echo(await Sandbox.connect(id, { ...b, ...hour })), 'in memory')
		const [fork] = await s.fork()
		if (fork instanceof Error) throw fork
		assert.equal(await echo(fork), 'in memory')
		assert.equal(await fork.kill(), true)
		assert.equal(await Sandbox.kill(fork.sandboxId, b), false)`)
}

func (in installation) withVolume(id string) {
	in.script(id, `assert.equal(await Sandbox.pause(id, a), true); assert.equal(await Sandbox.pause(id, b), false)`)
	in.Await("the paused sandbox's pod to go", "", podsOf(id, "metadata.name")...)
	copied := in.script(id, `
		const [s] = await Promise.all([a, b].map(replica => Sandbox.connect(id, { ...replica, ...hour })))
		assert.equal(await echo(s), 'in memory')
		await assert.rejects(run(s, 'curl -fsS web.test'), e2b.CommandExitError)
		const { snapshotId } = await s.createSnapshot()
		const copy = await Sandbox.create(snapshotId, { ...b, ...hour, lifecycle: { onTimeout: 'pause', autoResume: true } })
		assert.equal(await Sandbox.deleteSnapshot(snapshotId, a), true)
		await copy.setTimeout(1000)
		console.log(copy.sandboxId)`)
	if pods := in.Kubectl(podsOf(id, "status.phase")...); pods != "Running" {
		in.t.Errorf("two resumes at once left these pods: %s", pods)
	}
	in.Await("the pod to go at its timeout", "", podsOf(copied, "metadata.name")...)
	in.script(copied, `assert.equal((await Sandbox.getInfo(id, a)).state, 'paused')`)
	in.resumeUnanswered(copied)
	in.script(copied, `
		assert.equal((await Sandbox.getInfo(id, a)).state, 'running')
		const s = await Sandbox.connect(id, a)
		assert.equal(await echo(s), 'in memory')
		assert.equal(await s.files.read('note'), 'written through a')
		await s.pause()
		assert.equal(await Sandbox.kill(id, b), true)`)
	if left, _ := filepath.Glob(in.volume + "/*/*.zst"); left != nil {
		in.t.Errorf("left on the volume: %s", left)
	}
}

// resumeUnanswered resumes a sandbox through a server that does not hear that the API has stored its
// new pod. The first time it hears when it asks again, and the second time it does not.
func (in installation) resumeUnanswered(id string) {
	var toLose atomic.Int32
	lost := func(method string, body []byte) bool {
		stores := method == http.MethodPut && bytes.Contains(body, []byte(`"pod":{`)) && !bytes.Contains(body, []byte(`"busy"`))
		return stores && toLose.Add(-1) >= 0
	}
	s := in.outsideWith(in.Unreliable(in.serverConfig(), lost), "--volume="+in.volume)
	defer s.Stop(syscall.SIGKILL)
	const connect = `import { Sandbox } from 'e2b'
		console.log(await Sandbox.connect(process.env.ID, { timeoutMs: 3_600_000, requestTimeoutMs: 300_000 }).then(() => 'resumed', e => e.message))`
	toLose.Store(1)
	box.Equal(in.t, s.Run(in.t, connect, "E2B_API_KEY="+key, "ID="+id), "resumed")
	in.script(id, `assert.equal(await Sandbox.pause(id, a), true)`)
	toLose.Store(2)
	box.Holds(in.t, s.Run(in.t, connect, "E2B_API_KEY="+key, "ID="+id), "500")

	left, _ := filepath.Glob(in.volume + "/*/*.zst")
	if len(left) != 1 || os.Chtimes(left[0], time.Time{}, time.Now().Add(-time.Hour)) != nil {
		in.t.Fatalf("want the sandbox's file on the volume, got %s", left)
	}
	box.Await(in.t, "a sweep to remove the file, now that it is old", func() bool {
		_, err := os.Stat(left[0])
		return err != nil
	})
}

func (in installation) useVercel() {
	in.script("", `
		const vercel = (await import('@vercel/sandbox')).Sandbox
		const through = ({ apiUrl }) => ({ token: process.env.E2B_API_KEY, teamId: 'jetable', projectId: 'jetable',
			fetch: (url, init) => fetch(apiUrl + '/vercel' + /\/v\d+\/.*/.exec(url)[0], init) })
		const made = await vercel.create({ ...through(a), name: 'named', timeout: hour.timeoutMs })
		await made.writeFiles([{ path: 'note', content: 'on its disk' }])
		assert.equal((await made.stop()).status, 'stopped')
		const s = await vercel.get({ ...through(b), name: 'named' })
		assert.equal(await (await s.runCommand('cat', ['note'])).stdout(), 'on its disk')
		await s.delete()`)
}

func (in installation) setQuota(pods string) {
	in.Kubectl(sandboxes, "patch", "quota", "sandboxes", "-p", `{"spec": {"hard": {"pods": "`+pods+`"}}}`)
	in.Await("the quota", pods, sandboxes, "get", "quota", "sandboxes", "-o", "jsonpath={.status.hard.pods}")
}

func (in installation) overQuota() {
	in.setQuota("1")
	in.Kubectl(sandboxes, "delete", "pods", "-l", "jetable/role=spare")
	in.script("", `await assert.rejects(Sandbox.create(a), e => e instanceof e2b.RateLimitError && /cluster's quota/.test(e.message))`)
	in.setQuota("100")
}

func (in installation) losePod(id string) {
	pod := in.Kubectl(podsOf(id, "metadata.name")...)
	config := in.Config("deleter", in.Kubectl(servers, "create", "token", "jetable"), "jetable-sandboxes")
	in.script(id, fmt.Sprintf(`
		const s = await Sandbox.connect(id, a)
		const waiting = assert.rejects((await s.commands.run('sleep 1000', { background: true, timeoutMs: 0 })).wait());
		(await import('node:child_process')).execFileSync('kubectl', ['--kubeconfig', %q, 'delete', 'pod', %q, '--wait=false'])
		assert.equal(await s.isRunning(), false)
		await waiting
		await assert.rejects(Sandbox.connect(id, b), e2b.NotFoundError)
		assert.deepEqual(await Sandbox.list(b).nextItems(), [])
		assert.equal(await s.kill(), false)`, config, pod))
}

func (in installation) allServersDown() {
	id := in.script("", `const s = await Sandbox.create({ ...a, ...hour }); await s.setTimeout(20_000); console.log(s.sandboxId)`)
	in.Kubectl(servers, "scale", "deployment", "jetable", "--replicas=0")
	in.Kubectl(servers, "delete", "pods", "--all", "--grace-period=1")
	in.Await("the pod to end at its timeout", "Succeeded", podsOf(id, "status.phase")...)
	in.Kubectl(sandboxes, "delete", "pods", "--all")
	in.Await("Kubernetes to remove the record after the pod", "", sandboxes, "get", "secrets", "-l", "jetable/role", "-o", "name")
}

var allPods = []string{sandboxes, "get", "pods", "-o", "jsonpath={.items[*].status.phase}"}

const create = `{"templateID": "base"}`

func (in installation) dieInCreate() {
	s := in.outside("--start-timeout=10s")
	in.Kubectl("cordon", "-l", "kubernetes.io/hostname") // which holds the create where it has a pod and no record
	client := s.Node(`await (await import('e2b')).Sandbox.create()`, "E2B_API_KEY="+key)
	if err := client.Start(); err != nil {
		in.t.Fatal(err)
	}
	in.Await("its pod", "Pending", allPods...)
	s.Stop(syscall.SIGKILL)
	if client.Wait() == nil {
		in.t.Error("the create succeeded")
	}
	in.Kubectl("uncordon", "-l", "kubernetes.io/hostname")
	in.Await("the pod to end by itself", "Succeeded", allPods...)
	s.Start()
	in.Await("the next server to remove it", "", allPods...)
}

func (in installation) conform() {
	chosen := settings.Defaults()
	chosen.CPUs, chosen.Memory, chosen.Disk = 1, 512*settings.MiB, 10<<10*settings.MiB
	hosts.ConformPods(in.t, in.serverConfig(), "localhost/jetable:dev", chosen, storageKey)
}

// askForKVM shows that the resource is asked for. No plugin gives the device here, so the pod must then refuse to emulate.
func (in installation) askForKVM() {
	s := in.outside("--kvm-resource=devices.test/kvm")
	if status, body := s.Request(in.t, "POST", "/sandboxes", create); status != http.StatusTooManyRequests || !strings.Contains(body, "Insufficient devices.test/kvm") {
		in.t.Errorf("with no node that has it: %d %s", status, body)
	}
	in.Kubectl("patch", "node", in.Nodes[0].Name, "--subresource=status", "-p", `{"status": {"capacity": {"devices.test/kvm": "1"}}}`)
	in.Await("the node to offer it", "1", "get", "node", in.Nodes[0].Name, "-o", `jsonpath={.status.allocatable.devices\.test/kvm}`)
	if status, body := s.Request(in.t, "POST", "/sandboxes", create); status != http.StatusInternalServerError || !strings.Contains(s.Log(), "asked for KVM and cannot use it") {
		in.t.Errorf("with no device: %d %s", status, body)
	}
	in.Await("no pod", "", allPods...)
}
