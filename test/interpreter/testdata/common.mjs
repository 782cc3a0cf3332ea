import assert from 'node:assert/strict'
import { NotFoundError, Sandbox, Template, TimeoutError } from '@e2b/code-interpreter'

const slow = { requestTimeoutMs: 600_000, timeoutMs: 1_200_000 }
const sandbox = await Sandbox.create({ ...slow, envs: { LASTING: 'from create' } })
const attempt = (code, options) => sandbox.runCode(code, { ...slow, ...options })
const js = { language: 'js' }

async function run(code, options) {
  const execution = await attempt(code, options)
  assert.ifError(execution.error)
  return execution
}
const value = async (code, options) => (await run(code, options)).text

