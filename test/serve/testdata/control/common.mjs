import assert from 'node:assert/strict'
import * as e2b from 'e2b'

const { Sandbox } = e2b
const minute = 60_000
const slow = { requestTimeoutMs: 10 * minute, timeoutMs: 20 * minute }
const other = { apiKey: process.env.OTHER_KEY }

const sh = async (sandbox, command) => (await sandbox.commands.run(command, slow)).stdout.trim()
const ids = async (options) => (await Sandbox.list(options).nextItems()).map((s) => s.sandboxId)
const until = async (done) => {
  while (!(await done())) await new Promise((resolve) => setTimeout(resolve, 100))
}

// A script that fails leaves no sandbox to trouble the next.
process.on('uncaughtException', async (error) => {
  console.error(error)
  for (const id of await ids()) await Sandbox.kill(id)
  process.exit(1)
})

