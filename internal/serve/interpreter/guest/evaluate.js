// Runs each call of the JavaScript kernel as a browser's console would: await works at the top, and a name may be declared again.
const fs = require('node:fs')
const inspector = require('node:inspector')
const net = require('node:net')
const readline = require('node:readline')
const util = require('node:util')
const vm = require('node:vm')

// The console's scripts cannot import, so each import becomes a call of __import. Lines keep their numbers.
function withoutImports(code) {
  if (!code.includes('import')) return code
  const acorn = require('/usr/share/nodejs/acorn')
  const tokens = []
  let program
  try {
    program = acorn.parse(code, { ecmaVersion: 'latest', allowImportExportEverywhere: true, allowAwaitOutsideFunction: true, onToken: tokens })
  } catch {
    return code // Node says what is wrong with it
  }
  const edits = tokens.filter((t, i) => t.type.keyword === 'import' && tokens[i + 1].type.label === '(').map((t) => [t.start, t.end, '__import'])
  for (const node of program.body.filter((node) => node.type === 'ImportDeclaration')) {
    const attributes = Object.fromEntries((node.attributes ?? []).map((a) => [a.key.name ?? a.key.value, a.value.value]))
    const module = `await __import(${node.source.raw}, { with: ${JSON.stringify(attributes)} })`
    const names = node.specifiers.map((s) =>
      s.type === 'ImportNamespaceSpecifier' ? s.local.name : `{ ${s.imported?.raw ?? s.imported?.name ?? 'default'}: ${s.local.name} }`,
    )
    const text = names.map((name) => `const ${name} = ${module};`).join(' ') || `void ${module};`
    edits.push([node.start, node.end, text + code.slice(node.start, node.end).replace(/[^\n]/g, '')])
  }
  return edits.sort((a, b) => b[0] - a[0]).reduce((text, [start, end, by]) => text.slice(0, start) + by + text.slice(end), code)
}

function describe(value) {
  if (value === undefined) return {}
  const data = { 'text/plain': typeof value === 'string' ? value : util.inspect(value) }
  if (Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype)) {
    try {
      data['application/json'] = JSON.parse(JSON.stringify(value))
    } catch {} // it holds itself, or a BigInt
  }
  return { data }
}

function describeError(thrown) {
  const known = util.types.isNativeError(thrown) || thrown instanceof Error
  const lines = String(known ? thrown.stack : util.inspect(thrown)).split('\n')
  const ours = lines.findIndex((line) => /^\s+at .*(node:inspector|evaluate\.js)/.test(line))
  const evalue = known ? String(thrown.message) : typeof thrown === 'string' ? thrown : util.inspect(thrown)
  return { error: { ename: known ? String(thrown.name) : 'Error', evalue, traceback: ours < 0 ? lines : lines.slice(0, ours) } }
}

const session = new inspector.Session()
session.connect()
const post = util.promisify(session.post.bind(session))
const hidden = (name, value) => Object.defineProperty(globalThis, name, { value, configurable: true })

// valueOf turns the inspector's handle into the value, in an array so that it is not awaited.
async function valueOf({ objectId, value, unserializableValue }) {
  const { result: global } = await post('Runtime.evaluate', { expression: 'globalThis', objectGroup: 'call' })
  const box = []
  hidden('__box', box)
  await post('Runtime.callFunctionOn', { objectId: global.objectId, functionDeclaration: '(v) => { __box.push(v) }', arguments: [{ objectId, value, unserializableValue }] })
  return box
}

async function evaluate(code) {
  let reply
  const expression = `${withoutImports(code)}\n//# sourceURL=cell`
  hidden('__begin', () => (reply = post('Runtime.evaluate', { expression, replMode: true, awaitPromise: true, objectGroup: 'call' })).catch(() => {}))
  vm.runInThisContext('__begin()', { breakOnSigint: true }) // which ends a loop that never awaits
  const { result, exceptionDetails } = await reply
  const [value] = await valueOf(exceptionDetails?.exception ?? result)
  await post('Runtime.releaseObjectGroup', { objectGroup: 'call' })
  if (exceptionDetails) throw value
  return value
}

module.exports = async (importer, calls, answers) => {
  const { env, stdout, stderr } = process
  hidden('__import', importer)
  for (const stream of [stdout, stderr]) stream._handle?.setBlocking(true) // so that output comes before the answer
  for (const event of ['uncaughtException', 'unhandledRejection']) process.on(event, (error) => console.error(error))
  let interrupt, lasting
  process.on('SIGINT', () => interrupt?.(new Error('the code was interrupted')))

  for await (const line of readline.createInterface({ input: new net.Socket({ fd: calls, writable: false }) })) {
    const call = JSON.parse(line)
    if (lasting !== (lasting = JSON.stringify(call.lasting_env))) Object.assign(env, call.lasting_env)
    const before = Object.keys(call.env ?? {}).map((name) => [name, env[name]])
    Object.assign(env, call.env)
    const answer = await Promise.race([evaluate(call.code), new Promise((_, reject) => (interrupt = reject))]).then(describe).catch(describeError)
    for (const [name, value] of before) {
      if (value === undefined) delete env[name]
      else env[name] = value
    }
    fs.writeFileSync(answers, JSON.stringify(answer) + '\n')
  }
  process.exit()
}
