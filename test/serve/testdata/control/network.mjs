const get = (sandbox, ...hosts) => sh(sandbox, `curl -s -w '|' ${hosts.map((h) => `https://${h}.test`).join(' ')} || :`)
const rules = (value) => ({ 'api.test': [{ transform: { headers: { 'X-Key': value } } }] })

await assert.rejects(Sandbox.create({ network: { allowOut: ['beyond.test'] } }), /403: .* does not allow beyond.test/)
const sandbox = await Sandbox.create({ ...slow, network: { allowOut: ['api.test'], denyOut: [e2b.ALL_TRAFFIC], rules: rules('first-value') } })
assert.equal(await get(sandbox, 'api', 'docs', 'beyond'), 'key=***********|||')
assert.deepEqual((await sandbox.getInfo()).network.allowOut, ['api.test'])

await assert.rejects(sandbox.updateNetwork({ allowOut: ['beyond.test'] }), /403/)
await sandbox.updateNetwork({ allowOut: [e2b.ALL_TRAFFIC], rules: rules('second-value') })
assert.equal(await get(sandbox, 'api', 'docs', 'beyond'), 'key=************|docs||')

await sandbox.updateNetwork({ allowInternetAccess: false, allowOut: ['api.test'], rules: rules('second-value') })
await sandbox.pause(slow)
await sandbox.connect(slow)
assert.equal(await get(sandbox, 'api', 'docs'), 'key=************||')
await sandbox.kill()
