const first = await run('x = 1')
assert.deepEqual([first.results, first.logs, first.executionCount], [[], { stdout: [], stderr: [] }, 1])
assert.equal(await value('x += 1; x'), '2')
assert.equal(await value('import os, getpass; f"{type(get_ipython()).__name__} {getpass.getuser()} {os.getcwd()}"'), 'ZMQInteractiveShell user /home/user')

// The code goes on only once its first line has come.
const streamed = await run('import sys, time\nprint("é")\nwhile not os.path.exists("seen"): time.sleep(0.1)\nprint("after", file=sys.stderr)', {
  onStdout: () => sandbox.files.write('seen', ''),
})
assert.deepEqual([streamed.logs.stdout.join(''), streamed.logs.stderr.join('')], ['é\n', 'after\n'])
assert.match((await run('!echo from a shell')).logs.stdout.join(''), /from a shell/)

const { error } = await attempt('def divide(): return 1 / 0\ndivide()')
assert.deepEqual([error.name, error.value], ['ZeroDivisionError', 'division by zero'])
assert.match(error.traceback, /Traceback[^\x1b]*line 2[^\x1b]*in divide/)

const variables = 'os.environ["LASTING"] + " " + os.environ.get("ONCE", "unset")'
assert.equal(await value(variables, { envs: { ONCE: 'set', LASTING: 'from call' } }), 'from call set')
assert.equal(await value(variables), 'from create unset')

await assert.rejects(attempt('while True: pass', { timeoutMs: 1000 }), TimeoutError)
assert.equal(await value('x'), '2')

const [table] = (await run('import pandas as pd; pd.DataFrame({"n": [1.5, None], "day": pd.to_datetime(["2026-01-02", None])})')).results
assert.deepEqual(table.data, { n: [1.5, null], day: ['2026-01-02T00:00:00', null] })
assert.match(table.html, /<table/)
assert.deepEqual((await run('import numpy as np; {"a": [np.int64(1)]}')).results[0].json, { a: [1] })

assert.equal((await attempt('os._exit(1)')).error.name, 'DeadKernelError')
assert.equal((await attempt('x')).error.name, 'NameError')
