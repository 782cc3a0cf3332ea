//go:build linux && kubernetes

package kubernetes

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/internet"
	"github.com/jetable/jetable/test/fixture/layers"
)

// serveRegistry offers busybox as registry.test/small:1.
func serveRegistry(t *testing.T, world *internet.Internet) {
	busybox, err := os.ReadFile("/bin/busybox")
	if err != nil {
		t.Fatal(err)
	}
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	world.Site("registry.test", images)
	direct := httptest.NewServer(images)
	defer direct.Close()
	reference, err := name.ParseReference(direct.Listener.Addr().String() + "/small:1")
	if err == nil {
		shell := layers.Tar(layers.File("bin/bash", "#!/bin/sh\nexec /bin/sh \"$@\"\n"), layers.File("from-the-registry", ""))
		err = remote.Write(reference, layers.Image(runtime.GOARCH, nil, layers.Busybox(busybox), shell))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// building adds to the prelude. Its `either` is the tenant builder, through what a Service does at worst: each request goes to the other replica.
const building = `
const { Template } = e2b, apiKey = tenants.builder
let turn = 0
const service = http.createServer((request, reply) => request.pipe(
	http.request([a, b][turn++ % 2].apiUrl + request.url, { method: request.method, headers: request.headers }, answer => answer.pipe(reply.writeHead(answer.statusCode, answer.headers)))))
await new Promise(up => service.listen(0, '127.0.0.1', up).unref())
const either = { ...a, apiKey, apiUrl: 'http://127.0.0.1:' + service.address().port }
const status = (build, replica) => Template.getBuildStatus(build, { ...replica, apiKey })
const until = async done => { while (!await done()) await new Promise(go => setTimeout(go, 500)) }
const says = async (build, replica, line) => (await status(build, replica)).logEntries.some(entry => entry.message == line)
const remove = async name => (await fetch(a.apiUrl + '/templates/' + name, { method: 'DELETE', headers: { 'X-Api-Key': apiKey } })).status
const endless = Template().fromBaseImage().runCmd('echo under way; sleep 1d')
`

// templatesOnBothNodes builds one on the first node, and starts it on each.
func (in installation) templatesOnBothNodes() {
	context := in.t.TempDir()
	box.New(in.t).Write(filepath.Join(context, "page"), "copied")
	const build = building + `
		const template = Template({ fileContextPath: id }).fromImage('registry.test/small:1').copy('page', '/srv/page')
			.runCmd('cat /proc/sys/kernel/random/uuid >/tmp/step; echo stepped').setStartCmd('httpd -f -p 8080 -h /srv', e2b.waitForPort(8080))
		const lines = []
		await Template.build(template, 'web', { ...either, onBuildLogs: entry => lines.push(entry.message) })
		console.log(lines.join('\n'))
		process.exit()`
	in.only(in.Nodes[0], func() { box.Holds(in.t, in.script(context, build), "\nstepped\n") })
	for i, node := range in.Nodes {
		id := in.startOn(node, "", `
			const s = await Sandbox.create('web', { ...`+"ba"[i:i+1]+`, ...hour, apiKey: tenants.builder })
			assert.equal(await run(s, 'wget -qO- 127.0.0.1:8080/page; ls /from-the-registry'), 'copied/from-the-registry')`)
		in.script(id, `assert.equal(await Sandbox.kill(id, { ...a, apiKey: tenants.builder }), true)`)
	}
	in.only(in.Nodes[1], func() { box.Holds(in.t, in.script(context, build), "CACHED RUN") })

	// A build is one of its tenant's sandboxes, of which this one may run one.
	in.script("", building+`
		await assert.rejects(Sandbox.create('web', b), /not found/)
		const builds = await Promise.all([a, b].map((replica, i) => Template.buildInBackground(endless, 'racing-' + i, { ...replica, apiKey })))
		const outcome = async build => (await status(build, either)).reason?.message ?? (await says(build, either, 'under way') && 'under way')
		await until(async () => (await Promise.all(builds.map(outcome))).every(Boolean))
		assert.match((await Promise.all(builds.map(outcome))).sort().join('\n'), /^this key is at its limit of running sandboxes.*\nunder way$/)
		await admitted(2, replica => Sandbox.create('web', { ...replica, apiKey }), /limit of running/).then(made => assert.deepEqual(made, []))
		for (const name of ['racing-0', 'racing-1', 'web']) assert.equal(await remove(name), 204)
		process.exit()`)
	in.Await("the builds' records to go", "", sandboxes, "get", "secrets", "-l", "jetable/role=snapshot", "-o", "name")
	if left, _ := filepath.Glob(in.volume + "/*/templates/tenant-builder/*/*"); left != nil {
		in.t.Errorf("left on the volume: %s", left)
	}
}
