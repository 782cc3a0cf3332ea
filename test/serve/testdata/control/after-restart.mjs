const [stays, ends, pauses, envdAccessToken] = process.env.IDS.split(' ')
assert.deepEqual(await ids({ query: { state: ['running'] } }), [stays])
assert.deepEqual(await ids({ query: { state: ['paused'] } }), [pauses])
await assert.rejects(Sandbox.connect(ends), e2b.SandboxNotFoundError)

// A request with the old token, and no connect, wakes the paused one.
const woken = new Sandbox({ sandboxId: pauses, envdAccessToken, envdVersion: '0.6.4' })
for (const sandbox of [await Sandbox.connect(stays), woken]) {
  assert.equal(await sandbox.files.read('/dev/shm/note', slow), 'in memory')
  assert.equal((await sandbox.getInfo()).state, 'running')
  await sandbox.kill()
}
