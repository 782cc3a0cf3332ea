const { pid, watcher } = JSON.parse(await box.files.read("lasting/note"));

async function check(sandbox, count) {
  const counter = await sandbox.commands.connect(pid, { timeoutMs: 0 });
  await sandbox.commands.sendStdin(pid, "more\n");
  await until(() => counter.stdout.endsWith("\n"));
  equal(counter.stdout, `${count} more\n`);
  await sandbox.files.makeDir(`lasting/${count}`);
  await until(async () => (await rpc(sandbox, "filesystem.Filesystem/GetWatcherEvents", watcher)).events?.some((e) => e.name === `${count}`));
  return counter;
}

let counter;
await step("through a restart of the server", async () => (counter = await check(box, 2)));

await step("through a pause", async () => {
  await box.pause();
  await rejects(counter.wait(), /killed or paused/);
  equal(await box.isRunning(), false);
  await rejects(box.files.read("lasting/note"), /paused/);
  await box.connect();
  counter = await check(box, 3);
});

await step("through a fork", async () => {
  const [copy] = await box.fork();
  await (await check(copy, 4)).disconnect();
  equal((await rpc(copy, "process.Process/List", {}, { "X-Access-Token": box.envdAccessToken })).code, "unauthenticated");
  await copy.kill();
  await box.commands.sendStdin(pid, "still\n");
  await until(() => counter.stdout === "3 more\n4 still\n");
});

await step("until the sandbox is killed", async () => {
  await box.kill();
  await rejects(counter.wait(), /killed or paused/);
  equal(await box.isRunning(), false);
  await rejects(run("true"), { name: "SandboxNotRunningError" });
});
