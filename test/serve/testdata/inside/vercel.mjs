let sandbox;
const output = async (...command) => (await sandbox.runCommand(...command)).stdout();

await step("create, get and list", async () => {
  sandbox = await Sandbox.create({ ...jetable, name: "first", runtime: "node24", ports: [3000], timeout: 3.6e6, env: { BASE: "base", BOTH: "base" }, tags: { team: "a" } });
  deepEqual([sandbox.name, sandbox.status, sandbox.timeout, sandbox.persistent, sandbox.cwd], ["first", "running", 3.6e6, true, "/vercel/sandbox"]);
  equal((await Sandbox.getOrCreate({ ...jetable, name: "first" })).currentSession().sessionId, sandbox.currentSession().sessionId);
  await rejects(Sandbox.create({ ...jetable, name: "first" }), /409.*exists/);
  await rejects(Sandbox.get({ ...jetable, name: "absent" }), /404/);
  await rejects(Sandbox.get({ ...jetable, name: "first", token: "wrong" }), /401/);
  const names = async (filter) => (await (await Sandbox.list({ ...jetable, ...filter })).toArray()).map((s) => s.name);
  deepEqual([await names(), await names({ tags: { team: "a" } }), await names({ tags: { team: "b" } })], [["first"], ["first"], []]);
});

await step("commands that are waited for", async () => {
  const result = await sandbox.runCommand({ cmd: "sh", args: ["-c", "echo $USER $PWD $BASE $BOTH; echo err >&2; exit 3"], env: { BOTH: "own" } });
  deepEqual([await result.stdout(), await result.stderr(), result.exitCode], ["user /vercel/sandbox base own\n", "err\n", 3]);
  equal(await (await sandbox.getCommand(result.cmdId)).stderr(), "err\n");
  equal(await output({ cmd: "sh", args: ["-c", "id -u; pwd"], sudo: true, cwd: "/tmp" }), "0\n/tmp\n");
  equal(await output("sh", ["-c", String.raw`printf '\342\202'; sleep 0.1; printf '\254'`]), "€");
  equal((await sandbox.runCommand("sleep", ["1000"], { timeoutMs: 100 })).exitCode, 137);
  await rejects(sandbox.runCommand("absent"), /400.*absent: command not found/);
});

await step("detached commands", async () => {
  const cat = await sandbox.runCommand({ cmd: "cat", detached: true, stdin: true });
  equal(cat.exitCode, null);
  await cat.writeStdin("one ");
  const logs = cat.logs();
  deepEqual((await logs.next()).value, { stream: "stdout", data: "one " });
  logs.close();
  await cat.writeStdin("two");
  await cat.closeStdin();
  deepEqual([(await cat.wait()).exitCode, await cat.stdout()], [0, "one two"]);
  const sleep = await sandbox.runCommand({ cmd: "sleep", args: ["1000"], detached: true });
  await sleep.kill();
  equal((await sleep.wait()).exitCode, 143);
  await rejects(sandbox.getCommand("cmd_absent"), /404/);
});

await step("files", async () => {
  const bytes = Buffer.alloc(200_000, "\x00\xff\x01", "latin1");
  await sandbox.writeFiles([{ path: "bin/hello", content: "#!/bin/sh\necho hello", mode: 0o755 }, { path: "/tmp/bytes", content: bytes }, { path: "server.pl", content: webServer }]);
  equal(await output("bin/hello"), "hello\n");
  ok(bytes.equals(await sandbox.readFileToBuffer({ path: "bytes", cwd: "/tmp" })));
  equal(await sandbox.readFile({ path: "absent" }), null);
  await sandbox.mkDir("made/deep");
  deepEqual(await sandbox.fs.readdir("made"), ["deep"]);
});

await step("ports", async () => {
  const logs = (await sandbox.runCommand({ cmd: "perl", args: ["server.pl"], detached: true })).logs();
  equal((await logs.next()).value.data, "ready\n");
  logs.close();
  const address = sandbox.routes[0].url;
  match(await (await visit(`${address}/page`)).text(), /^GET \/page /);
  await sandbox.update({ ports: [4000] });
  equal((await visit(address)).status, 403);
  equal((await visit(sandbox.routes[0].url)).status, 502);
});

await step("the timeout and the network", async () => {
  const before = sandbox.expiresAt;
  await sandbox.extendTimeout(60_000);
  deepEqual([sandbox.expiresAt - before, sandbox.currentSession().timeout], [60_000, 3.66e6]);
  await rejects(sandbox.extendTimeout(1e9), /400.*timeout/);
  await sandbox.update({ networkPolicy: "deny-all" });
  equal((await Sandbox.get({ ...jetable, name: "first" })).networkPolicy, "deny-all");
});

await step("what is not supported", async () => {
  const create = (options) => () => Sandbox.create({ ...jetable, ...options });
  for (const call of [
    create({ source: { type: "git", url: "https://example.test/a.git" } }),
    create({ mounts: { "/data": { name: "drive" } } }),
    create({ networkPolicy: { allow: { "example.test": [{ forwardURL: "https://example.test" }] } } }),
    () => Sandbox.fork({ ...jetable, sourceSandbox: "first" }),
    () => Drive.list(jetable),
    () => sandbox.openInteractive(),
    () => sandbox.snapshot({ expiration: 1e9 }),
    () => sandbox.update({ tags: {} }),
  ]) {
    await rejects(call, (error) => error.json.error.code === "not_supported" && /jetable/.test(error.message));
  }
  await rejects(create({ resources: { vcpus: 512 } }), /403.*processors/);
  await rejects(create({ image: "absent" }), /absent/);
});

await step("a command is left running", async () => {
  const cat = await sandbox.runCommand({ cmd: "cat", detached: true, stdin: true });
  await cat.writeStdin("before ");
  await sandbox.fs.writeFile("command", cat.cmdId);
});
