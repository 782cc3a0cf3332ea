await run('x = "default"')
const context = await sandbox.createCodeContext({ cwd: '/tmp', ...slow })
assert.equal(await value('import os; x = os.getcwd() + " " + os.environ["LASTING"]; x', { context }), '/tmp from create')
assert.equal(await value('x'), 'default')
assert.deepEqual((await sandbox.listCodeContexts()).map((c) => `${c.language} ${c.cwd}`), ['python /home/user', 'javascript /home/user', 'python /tmp'])
await sandbox.restartCodeContext(context)
assert.equal((await attempt('x', { context })).error.name, 'NameError')
await sandbox.removeCodeContext(context)
await assert.rejects(attempt('x', { context }), NotFoundError)
await assert.rejects(attempt('1', { language: 'cobol' }), /no Jupyter kernel for cobol/)

for (const path of ['/execute', '/contexts/../execute', '/contexts/%2e%2e/execute']) {
  const headers = { 'E2b-Sandbox-Id': sandbox.sandboxId, 'E2b-Sandbox-Port': '49999' }
  assert.equal((await fetch(process.env.E2B_SANDBOX_URL + path, { method: 'POST', headers, body: '{"code": "x = 0"}' })).status, 401)
}

await sandbox.pause(slow)
await sandbox.connect(slow)
assert.equal(await value('x'), 'default')
await sandbox.commands.run('pkill -f "[j]etable-interpreter"; while ss -Htln sport = :49999 | grep -q .; do sleep 0.1; done', slow)
assert.equal(await value('"started again"'), 'started again')
