const odd = { 'a key&=': '100% é+/?' }
const first = await Sandbox.create({ ...slow, metadata: { app: 'one', ...odd }, envs: { GREETING: 'hello' } })
const second = await Sandbox.create('default', { ...slow, metadata: { app: 'two' } })
const [a, b] = [first.sandboxId, second.sandboxId]
assert.equal(await sh(first, 'echo $GREETING $HOSTNAME'), `hello ${a}`)

const info = await first.getInfo()
assert.deepEqual([info.state, info.templateId, info.metadata.app, info.lifecycle.onTimeout], ['running', 'base', 'one', 'kill'])
assert.ok(info.cpuCount > 0 && info.memoryMB > 0 && Math.abs(info.endAt - info.startedAt - slow.timeoutMs) < 2000)
assert.match(first.getHost(80), new RegExp(`^80-${a}\\.localhost:\\d+$`))

assert.deepEqual(await ids(), [b, a])
assert.deepEqual(await ids({ order: 'asc' }), [a, b])
assert.deepEqual(await ids({ query: { metadata: odd } }), [a])
assert.deepEqual(await ids({ query: { template: 'default' } }), [b])
assert.deepEqual(await ids({ query: { state: ['paused'] } }), [])
const pages = []
for (const list = Sandbox.list({ limit: 1 }); list.hasNext; ) pages.push((await list.nextItems()).map((s) => s.sandboxId))
assert.deepEqual(pages, [[b], [a]])

const [metrics] = await first.getMetrics(slow)
assert.ok(metrics.memUsed > 0 && metrics.memUsed < metrics.memTotal && metrics.diskUsed > 0 && metrics.diskUsed < metrics.diskTotal)
assert.ok(metrics.cpuUsedPct >= 0 && metrics.cpuUsedPct <= 100 && metrics.cpuCount === info.cpuCount)

// To another key, they do not exist.
assert.deepEqual(await ids(other), [])
assert.equal(await Sandbox.kill(a, other), false)
await assert.rejects(Sandbox.connect(a, other), e2b.SandboxNotFoundError)
await assert.rejects(Sandbox.create({ apiKey: 'e2b_00' }), e2b.AuthenticationError)

await assert.rejects(Sandbox.create({ timeoutMs: 25 * 60 * minute }), /between 0 and 24h/)
await assert.rejects(Sandbox.create({ volumeMounts: { '/data': 'data' } }), /does not support volumes/)

// Connecting only extends a timeout, and setting one replaces it.
await Sandbox.connect(a, { timeoutMs: 1000 })
assert.deepEqual((await first.getInfo()).endAt, info.endAt)
await first.setTimeout(1000)
await until(async () => !(await first.isRunning()))
await assert.rejects(first.getInfo(), e2b.SandboxNotFoundError)

assert.equal(await second.kill(), true)
assert.equal(await second.kill(), false)
assert.deepEqual(await ids(), [])
