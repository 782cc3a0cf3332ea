import assert from 'node:assert/strict'
import { BuildError, Sandbox, Template, waitForFile, waitForPort } from 'e2b'

const slow = { requestTimeoutMs: 600_000, timeoutMs: 1_200_000 }
const other = { apiKey: process.env.OTHER_KEY }
const here = () => Template({ fileContextPath: process.env.PROJECT })
const sh = async (sandbox, command) => (await sandbox.commands.run(command, slow)).stdout.trim()
const api = (path, method = 'GET', key = process.env.E2B_API_KEY) => fetch(process.env.E2B_API_URL + path, { method, headers: { 'X-Api-Key': key } })
const listed = async (key) => (await (await api('/templates', 'GET', key)).json()).flatMap((each) => each.names)

async function build(template, name, options) {
  const lines = []
  const info = await Template.build(template, name, { ...options, onBuildLogs: (entry) => lines.push(entry.message) })
  return { ...info, log: lines.join('\n') }
}

// within runs a command in a new sandbox of a template.
async function within(name, command, options) {
  const sandbox = await Sandbox.create(name, { ...slow, ...options })
  const output = await sh(sandbox, command)
  await sandbox.kill()
  return output
}

