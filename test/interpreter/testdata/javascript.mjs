assert.equal((await run('const x = 1', js)).executionCount, 1)
assert.equal(await value('const x = 2; await Promise.resolve(x + 1)', js), '3')
assert.deepEqual((await run('({ x })', js)).results[0].json, { x: 2 })
const { logs } = await run('console.log("é"); console.error("bad")', js)
assert.deepEqual(logs, { stdout: ['é\n'], stderr: ['bad\n'] })

await sandbox.files.write('node_modules/mine/index.js', 'exports.name = "mine"')
const imports = 'import path, { sep as s } from "node:path"\nimport * as mine from "mine"\n;[path.basename("a/b"), s, mine.name, require("mine").name, (await import("os")).platform(), "import(1)"].join()'
assert.equal(await value(imports, js), 'b,/,mine,mine,linux,import(1)')

const { error } = await attempt('function fail() { throw new RangeError("too far") }\nfail()', js)
assert.deepEqual([error.name, error.value], ['RangeError', 'too far'])
assert.match(error.traceback, /at fail \(cell:1:\d+\)\n\s+at cell:2:1$/)
assert.equal((await attempt('let let', js)).error.name, 'SyntaxError')

const variables = 'process.env.LASTING + " " + process.env.ONCE'
assert.equal(await value(variables, { ...js, envs: { ONCE: 'set' } }), 'from create set')
assert.equal(await value(variables, js), 'from create undefined')

for (const endless of ['for (;;) {}', 'await new Promise(() => {})']) {
  await assert.rejects(attempt(endless, { ...js, timeoutMs: 1000 }), TimeoutError)
  assert.equal(await value('x', js), '2')
}
assert.equal((await attempt('process.exit()', js)).error.name, 'DeadKernelError')
assert.equal(await value('typeof x', js), 'undefined')
