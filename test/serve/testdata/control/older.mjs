const older = (await import('e2b-older')).Sandbox
const sandbox = await older.create(slow)
const again = await older.connect(sandbox.sandboxId)
assert.equal(await sh(again, 'echo hello'), 'hello')
assert.equal((await older.list().nextItems()).length, 1)
assert.equal(await older.kill(sandbox.sandboxId), true)
