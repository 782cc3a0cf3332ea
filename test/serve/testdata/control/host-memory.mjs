const [bystander, hog] = [await Sandbox.create(slow), await Sandbox.create({ ...slow, ...other })]
await bystander.files.write('/dev/shm/note', 'in memory')
await hog.commands.run('sudo mount -o remount,size=2G /dev/shm; dd if=/dev/zero of=/dev/shm/large bs=8M count=215', { background: true, timeoutMs: 0 }).then((handle) => handle.disconnect())
await until(async () => (await hog.getInfo()).state === 'paused')
await assert.rejects(hog.commands.run('true'), /the server was short of memory/)
await assert.rejects(hog.connect({ ...slow, retries: 0 }), e2b.RateLimitError)
assert.equal(await bystander.files.read('/dev/shm/note'), 'in memory')
assert.equal(await sh(await Sandbox.create(slow), 'echo room'), 'room')
