//go:build linux && kubernetes

package kubernetes

// tenantKeys gives each of the prelude's tenants a limit. A pod counts for its full size, of 512 MiB.
const tenantKeys = `one e2b_1111111111111111111111111111111111111111 max-per-tenant=1
two e2b_2222222222222222222222222222222222222222 max-memory=1G max-stored=1
builder e2b_3333333333333333333333333333333333333333 max-per-tenant=1
`

// quotasAcrossReplicas sends each kind of request to both replicas at once.
func (in installation) quotasAcrossReplicas() {
	in.script("", `
		const one = await admitted(8, replica => Sandbox.create({ ...replica, ...hour, apiKey: tenants.one }), /limit of running sandboxes/)
		assert.equal(one.length, 1)
		await one[0].kill()

		const as = replica => ({ ...replica, apiKey: tenants.two })
		const two = await admitted(8, replica => Sandbox.create({ ...as(replica), ...hour }), /of memory/)
		assert.equal(two.length, 2)
		const stored = await admitted(4, (replica, i) => Sandbox.createSnapshot(two[i % 2].sandboxId, as(replica)), /may keep 1/)
		assert.equal(stored.length, 1)
		assert.equal(await Sandbox.deleteSnapshot(stored[0].snapshotId, as(a)), true)
		const paused = await admitted(2, (replica, i) => Sandbox.pause(two[i].sandboxId, as(replica)), /may keep 1/)
		assert.deepEqual(paused, [true])
		await killAll(as(b))

		const once = ({ apiUrl }) => fetch(apiUrl + '/sandboxes', { method: 'POST', body: '{"templateID": "base", "timeout": 600}',
			headers: { 'X-Api-Key': tenants.two, 'Content-Type': 'application/json', 'Idempotency-Key': 'the-same-request' } })
		assert.deepEqual((await Promise.all([a, b].map(once))).map(reply => reply.status).sort(), [201, 409])
		assert.equal(await killAll(as(a)), 1)`)
}
