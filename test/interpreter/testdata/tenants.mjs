const draw = 'import random, numpy; print(random.random()); print(numpy.random.rand())'
const drawn = async (from) => (await from.runCode(draw, slow)).logs.stdout.join('').trim().split('\n')
const other = { ...slow, apiKey: process.env.OTHER_KEY }
const second = await Sandbox.create(other)
assert.equal(new Set([...(await drawn(sandbox)), ...(await drawn(second))]).size, 4)
await second.kill()

const removal = await fetch(process.env.E2B_API_URL + '/templates/' + (await sandbox.getInfo()).templateId, { method: 'DELETE', headers: { 'X-Api-Key': other.apiKey } })
assert.equal(removal.status, 404)

await Template.build(Template().fromTemplate('code-interpreter-v1').setEnvs({ TOKEN: 'of the build' }).setWorkdir('/work').runCmd('echo "name = 7" >mine.py'), 'mine', other)
const derived = await Sandbox.create('mine', other)
assert.equal((await derived.runCode('import mine, os; (mine.name, os.getenv("TOKEN"))', slow)).text, '(7, None)')
await derived.kill()
