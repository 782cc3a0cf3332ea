for (const template of [process.env.PROJECT, './image.tar', 'oci:/', '../images/default', 'registry.test/image:latest', 'missing']) {
  await assert.rejects(Sandbox.create(template), /404: template .* was not found/)
}
const sandbox = await Sandbox.create(slow)
const seen = await sh(sandbox, `env; df >/dev/null; sudo ls -RA ${process.env.PROJECT} /run/jetable/share 2>&1 || :`)
assert.doesNotMatch(seen, /HOST_ONLY|host-only|E2B_API_KEY/)
await sandbox.kill()
