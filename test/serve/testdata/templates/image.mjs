const image = 'ghcr.io/small:1'
const login = { username: 'tenant', password: 'tenant-password' }
await assert.rejects(build(here().fromImage(image), 'image'), /registry refused access/)
await assert.rejects(build(here().fromImage('beyond.test/small:1'), 'image'), /network policy refuses beyond.test/)
await assert.rejects(build(here().fromImage('registry.test/moved:1', login), 'image'), /network policy refuses beyond.test/)
await assert.rejects(build(here().fromImage(process.env.LOOPBACK + '/small:1', login), 'image'), /cannot get the image/)
await assert.rejects(build(here().fromImage(process.env.PROJECT + '/small.tar'), 'image'), /not an image's reference/)
await assert.rejects(build(here().fromTemplate(process.env.PROJECT + '/small.tar'), 'image'), /not found/)

await build(here().fromImage(image, login).runCmd('echo $FROM_IMAGE >note').setStartCmd('httpd -f -p 8080', waitForPort(8080)), 'image')
const look = 'echo $(ls /shown) $(ls -d /usr/share/doc /.jet* 2>/dev/null) $FROM_IMAGE $(whoami) $(sudo id -u) $(ls /lib/modules | wc -l) $(wget -qO- 127.0.0.1:8080/note)'
assert.equal(await within('image', look), 'new yes user 0 1 yes')

// One that is built on it starts the same command anew.
await build(here().fromTemplate('image').runCmd('! pidof httpd && echo $FROM_IMAGE again >note'), 'derived')
const sandbox = await Sandbox.create('derived', slow)
assert.equal(await sh(sandbox, 'wget -qO- 127.0.0.1:8080/note'), 'yes again')
await sandbox.pause({ ...slow, keepMemory: false })
await sandbox.connect(slow)
assert.equal(await sh(sandbox, 'for try in $(seq 300); do wget -qO- 127.0.0.1:8080/note && break; sleep 0.2; done'), 'yes again')
await sandbox.kill()

const dockerfile = `FROM e2bdev/base
ARG WHERE=/srv/deep/app
WORKDIR $WHERE
COPY --chown=user --chmod=0750 app/bin/tool ./renamed
COPY app/ all/
RUN whoami >who
USER 4321
`
await build(here().fromDockerfile(dockerfile), 'docker')
assert.equal(await within('docker', 'echo $(id -u) $PWD $(stat -c %U:%a renamed) $(cat who all/bin/tool)'), '4321 /srv/deep/app user:750 root echo tool')
for (const name of await listed()) await api('/templates/' + name, 'DELETE')
