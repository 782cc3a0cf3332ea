const stamp = (name) => `cat /proc/sys/kernel/random/uuid >${name}`
const start = () => here().fromBaseImage().copy('app/bin/to*', 'glob/').runCmd(stamp('one'))
const stamps = async (name, options) => (await within(name, 'cat glob/tool >/dev/null && cat one two', options)).split('\n')

// A build that fails says where and why, makes no template, and is gone on from.
await assert.rejects(build(start().runCmd('echo the cause >&2; exit 3'), 'steps'), (error) => error instanceof BuildError && /exit status 3\nthe cause/.test(error.message))
assert.equal(await Template.exists('steps'), false)
const first = await build(start().runCmd(stamp('two')), 'steps', { tags: ['v1', 'default'] })
assert.match(first.log, /already cached[^]*CACHED COPY[^]*CACHED RUN .*one\n\[3\/3\] RUN/)
const before = await stamps('steps')

const second = await build(start().skipCache().runCmd(stamp('two')), 'steps')
const after = await stamps('steps')
assert.deepEqual([after[0] === before[0], after[1] === before[1]], [true, false])
assert.deepEqual(await stamps('steps:v1'), before)

await Template.assignTags('steps:v1', ['stable', 'default'])
await Template.removeTags('steps', 'v1')
assert.deepEqual((await Template.getTags(second.templateId)).map((t) => [t.tag, t.buildId]), [['default', first.buildId], ['stable', first.buildId]])
await assert.rejects(Sandbox.create('steps:v1'), /not found/)

// Another tenant has neither its steps nor its files. Its own steps give way to what it asks to keep, and its templates do not.
assert.doesNotMatch((await build(start().runCmd(stamp('two')), 'steps', other)).log, /CACHED|already cached/)
const sandbox = await Sandbox.create('steps', { ...slow, ...other })
assert.notEqual(await sh(sandbox, 'cat one'), before[0])
const snapshot = await sandbox.createSnapshot(slow)
await assert.rejects(sandbox.createSnapshot(slow), /may keep 2/)
await sandbox.kill()
await assert.rejects(build(here().fromBaseImage(), 'third', other), /may keep 2/)
assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId, other), true)

await assert.rejects(build(start().setStartCmd('echo broken; exit 7', 'false'), 'steps'), /start command failed with exit status 7\nbroken/)
assert.deepEqual(await stamps('steps'), before)
for (const key of [undefined, other.apiKey]) assert.equal((await api('/templates/steps', 'DELETE', key)).status, 204)
