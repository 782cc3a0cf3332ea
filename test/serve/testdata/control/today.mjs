const api = async (path, key = process.env.E2B_API_KEY) => (await fetch(process.env.E2B_API_URL + path, { headers: { 'X-API-Key': key } })).json()

// One idempotency key makes one sandbox, however often and however soon it is repeated.
const options = { ...slow, idempotencyKey: 'job-7', retries: 600, envs: { A: 'b' } }
const [sandbox, twin] = await Promise.all([Sandbox.create(options), Sandbox.create(options)])
const id = sandbox.sandboxId
assert.deepEqual([twin.sandboxId, (await Sandbox.create(options)).sandboxId, await ids()], [id, id, [id]])
await assert.rejects(Sandbox.create({ ...options, envs: { A: 'c' } }), { statusCode: 409 })
assert.equal(await sh(twin, 'echo $A'), 'b')

await sh(sandbox, 'curl -s https://docs.test https://beyond.test || :')
await sandbox.getMetrics(slow)
const messages = async (query) => (await api(`/v2/sandboxes/${id}/logs?${query}`)).logs.map((entry) => entry.message)
assert.deepEqual((await messages('level=info')).slice(0, 2), ['the sandbox started', "ran /bin/bash -l -c 'echo $A'"])
assert.match((await messages('level=warn'))[0], /^refused beyond.test:/)
assert.deepEqual(await messages('search=connected&direction=backward&limit=1'), ['connected to docs.test:443'])
assert.deepEqual(await messages(`cursor=${Date.now() + 1000}`), [])
const older = await api(`/sandboxes/${id}/logs?limit=1`)
assert.deepEqual([older.logs[0].line, older.logEntries[0].level], ['the sandbox started', 'info'])

// Each failure has the SDK's own type.
await assert.rejects(sandbox.commands.run('exit 3'), e2b.CommandExitError)
await assert.rejects(sandbox.commands.run('sleep 60', { timeoutMs: 200 }), e2b.TimeoutError)
await assert.rejects(sandbox.commands.connect(999999), e2b.NotFoundError)
await assert.rejects(sandbox.files.read('absent'), e2b.FileNotFoundError)
await assert.rejects(sandbox.files.read('absent', { user: 'nobody-here' }), e2b.AuthenticationError)
const cutShort = await sandbox.commands.run('sleep 1d', { background: true, timeoutMs: 0 })
const cut = assert.rejects(cutShort.wait(), e2b.SandboxNotRunningError)
await sandbox.pause(slow)
await cut
await assert.rejects(sandbox.commands.run('true'), e2b.SandboxNotRunningError)
await assert.rejects(sandbox.files.read('absent'), e2b.SandboxNotRunningError)
await sandbox.connect(slow)
await sh(sandbox, ': after the pause')
await sandbox.kill()
await assert.rejects(sandbox.commands.run('true'), e2b.SandboxNotRunningError)
await assert.rejects(sandbox.setTimeout(minute), e2b.SandboxNotFoundError)

// The receipt outlives the sandbox, has none of the server's own commands, and is its tenant's alone.
const receipt = await api(`/sandboxes/${id}/receipt`)
assert.deepEqual([receipt.sandbox, receipt.image, receipt.running], [id, 'base', false])
assert.deepEqual(receipt.commands.map((c) => c.args.at(-1).split(' ')[0]), ['echo', 'curl', 'exit', 'sleep', 'sleep', ':'])
assert.deepEqual(receipt.network.map((n) => [n.host, n.allowed]), [['beyond.test', false], ['docs.test', true]])
for (const path of ['receipt', 'logs']) assert.equal((await api(`/sandboxes/${id}/${path}`, other.apiKey)).code, 404)

// The server's images are not a tenant's.
await assert.rejects(Sandbox.create('default', other), /template "default" was not found/)
