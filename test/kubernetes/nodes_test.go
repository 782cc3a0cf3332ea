//go:build linux && kubernetes

package kubernetes

import (
	"regexp"
	"strings"
	"time"

	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/cluster"
)

func (in installation) nodeOf(id string) string { return in.Kubectl(podsOf(id, "spec.nodeName")...) }

// only has new pods go to one node while do runs, and leaves no spare on the other.
func (in installation) only(node *cluster.Node, do func()) {
	others := "kubernetes.io/hostname!=" + node.Name
	in.Kubectl("cordon", "-l", others)
	defer in.Kubectl("uncordon", "-l", others)
	in.Kubectl(sandboxes, "delete", "pods", "-l", "jetable/role=spare", "--field-selector", "spec.nodeName!="+node.Name)
	do()
}

// startOn returns the ID of a sandbox on that node, which a script has started as s.
func (in installation) startOn(node *cluster.Node, id, script string) string {
	in.t.Helper()
	in.only(node, func() { id = in.script(id, script+"\nconsole.log(s.sandboxId); process.exit()") })
	box.Equal(in.t, in.nodeOf(id), node.Name)
	return id
}

// moveBetweenNodes takes the sandbox to each, so that one of the two moves is to the other.
func (in installation) moveBetweenNodes(id string) {
	boot := in.script(id, `console.log(await run(await Sandbox.connect(id, a), 'cat /proc/sys/kernel/random/boot_id'))`)
	for _, node := range in.Nodes {
		in.script(id, `assert.equal(await Sandbox.pause(id, a), true)`)
		in.Await("its pod to go", "", podsOf(id, "metadata.name")...)
		in.startOn(node, id, `
			const s = await Sandbox.connect(id, { ...b, ...hour })
			assert.equal(await echo(s), 'in memory')
			assert.match(await (await fetch(a.apiUrl + '/sandboxes/' + id + '/receipt', { headers: { 'X-Api-Key': process.env.E2B_API_KEY } })).text(), /web\.test/)
			assert.equal(await run(s, 'cat note; cat /proc/sys/kernel/random/boot_id'), 'written through a`+boot+`')`)
	}
}

// loseNode takes the second node, with a spare pod, a sandbox, and a server in the middle of a build. Another sandbox was paused there.
func (in installation) loseNode() {
	stays, goes := in.Nodes[0], in.Nodes[1]
	const start = `const s = await Sandbox.create({ ...a, ...hour, apiKey: tenants.one })
		await s.commands.run('exec sleep 9999', { background: true, timeoutMs: 0 })`
	paused := in.startOn(goes, "", start)
	in.script(paused, `await Sandbox.pause(id, { ...b, apiKey: tenants.one })`)
	lost := in.startOn(goes, "", start)
	safe := in.startOn(stays, "", `const s = await Sandbox.create({ ...b, ...hour })`)
	var build string // which the second node's server leads
	in.only(stays, func() {
		build = in.script("", building+`
			const build = await Template.buildInBackground(endless, 'orphan', { ...b, apiKey })
			await until(() => says(build, a, 'under way'))
			console.log(JSON.stringify(build))`)
	})
	in.only(goes, func() {
		in.Await("a spare pod", goes.Name+" True", sandboxes, "get", "pods", "-l", "jetable/role=spare", "-o",
			`jsonpath={.items[*].spec.nodeName} {.items[*].status.conditions[?(@.type=="Ready")].status}`)
	})
	following := in.background(lost, `
		const s = await Sandbox.connect(id, { ...a, apiKey: tenants.one })
		const command = await s.commands.run('sleep 9999', { background: true, timeoutMs: 0 })
		console.log('following')
		await assert.rejects(command.wait())`)

	in.Lose(goes)
	began := time.Now()
	// Kubernetes has yet to notice, so the server is offered the spare.
	fresh := in.script(safe, `
		const s = await Sandbox.create({ ...a, ...hour })
		assert.equal(await run(s, 'echo new'), 'new')
		assert.equal(await run(await Sandbox.connect(id, a), 'echo old'), 'old')
		console.log(s.sandboxId)`)
	in.t.Logf("a new sandbox ran a command %s after the loss", time.Since(began).Round(time.Second))
	tried := regexp.MustCompile(`.*("trying another pod"|"sandbox placed").*`+fresh+`.*`).FindAllString(in.Kubectl(servers, "logs", in.serverOn(stays, "metadata.name")), -1)
	in.t.Log("lost at", began.UTC(), "\n", strings.Join(tried, "\n"))
	if silent := strings.Count(strings.Join(tried, ""), "the node "+goes.Name+" does not answer"); silent != 1 {
		in.t.Errorf("the server waited for the lost node %d times", silent)
	}
	following()
	in.t.Logf("a command on the lost node had failed %s after it", time.Since(began).Round(time.Second))

	in.script(lost, `
		const one = { ...a, apiKey: tenants.one }
		while ((await Sandbox.list(one).nextItems()).some(s => s.sandboxId == id)) await new Promise(go => setTimeout(go, 1000))
		await assert.rejects(Sandbox.connect(id, one), e2b.NotFoundError)`)
	in.t.Logf("its sandbox was gone %s after it", time.Since(began).Round(time.Second))
	// The tenant may run only one, so the lost one has given up its room.
	in.script(paused, `assert.equal(await run(await Sandbox.connect(id, { ...a, apiKey: tenants.one }), 'pgrep -c sleep'), '1')`)
	box.Equal(in.t, in.nodeOf(paused), stays.Name)
	in.script(build, building+`
		await until(async () => (await status(JSON.parse(id), a)).status == 'error')
		assert.match((await status(JSON.parse(id), a)).reason.message, /server stopped/)
		let s
		await until(async () => s = await Sandbox.create({ ...a, apiKey }).catch(e => assert.ok(e instanceof e2b.RateLimitError, e)))
		await s.kill()`)
	in.t.Logf("its server's build had failed, and given up its room, %s after it", time.Since(began).Round(time.Second))

	in.Boot(goes)
	in.AwaitNodes()
	in.Await("the node to clear its pods away", "", podsOf(lost, "metadata.name")...)
	in.Await("one pod for the new sandbox", stays.Name, podsOf(fresh, "spec.nodeName")...)
	in.awaitServers()
	in.script(strings.Join([]string{fresh, safe}, " "), `
		for (const each of id.split(' ')) assert.equal(await Sandbox.kill(each, b), true)
		await killAll({ ...b, apiKey: tenants.one })`)
}
