const fs = await import('node:fs')
const logs = async ({ sandboxId }) => (await fetch(`${process.env.E2B_API_URL}/sandboxes/${sandboxId}/logs`, { headers: { 'X-API-Key': other.apiKey } })).text()
const limit = (words) => fs.writeFileSync(process.env.KEYS, `other ${other.apiKey} ${words}\n`)
const [bystander, hog] = [await Sandbox.create(slow), await Sandbox.create({ ...slow, ...other })]
const grow = async (command, why) => {
  await hog.commands.run(`${command}; sleep 1d`, { background: true, timeoutMs: 0 }).then((handle) => handle.disconnect())
  await until(async () => (await logs(hog)).includes(why))
  assert.equal((await hog.getInfo()).state, 'paused')
  await assert.rejects(hog.commands.run('true'), { name: 'SandboxNotRunningError', message: new RegExp(why) })
  await assert.rejects(hog.connect({ retries: 0 }), e2b.RateLimitError)
  assert.equal(await sh(bystander, 'echo well'), 'well')
}
const resume = () => until(() => hog.connect(slow).then(() => true, (error) => assert.ok(error instanceof e2b.RateLimitError, error)))

// A guest that outgrows its tenant's memory is paused, and has lost nothing when it is given more.
await hog.files.write('/dev/shm/note', 'in memory')
await grow('head -c 300M /dev/zero >/dev/shm/large', 'past its limit of 300M of memory')
limit('max-disk=512M')
await resume()
assert.equal(await hog.files.read('/dev/shm/note'), 'in memory')
await sh(hog, 'pkill head; rm /dev/shm/large')

await grow('dd if=/dev/zero of=large bs=8M count=200 oflag=direct', 'past its limit of 512M of disk')
await assert.rejects(Sandbox.create({ ...other, retries: 0 }), e2b.RateLimitError)

// It was never to be kept, so its timeout still ends it, and makes room.
await hog.setTimeout(1000)
await until(async () => (await ids(other)).length === 0)
await (await Sandbox.create({ ...slow, ...other })).kill()
await bystander.kill()
