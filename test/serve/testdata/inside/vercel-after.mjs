const sandbox = await Sandbox.get({ ...jetable, name: "first" });
let snapshot;

await step("a command and its logs have lasted", async () => {
  const cat = await sandbox.getCommand(await sandbox.fs.readFile("command", "utf8"));
  await cat.writeStdin("after");
  await cat.closeStdin();
  deepEqual([await cat.stdout(), (await cat.wait()).exitCode], ["before after", 0]);
});

await step("a snapshot stops the sandbox", async () => {
  // The shutdown's SIGTERM may be reported before the guest falls silent.
  const sleep = await sandbox.runCommand({ cmd: "sleep", args: ["1000"], detached: true });
  const waiting = sleep.wait().then(({ exitCode }) => equal(exitCode, 143), (error) => match(error.message, /410/));
  snapshot = await sandbox.snapshot();
  deepEqual([snapshot.status, sandbox.status], ["created", "stopped"]);
  await waiting;
  deepEqual((await sandbox.listSnapshots()).snapshots.map((s) => s.id), [snapshot.snapshotId]);
});

await step("a sandbox from it, which is not persistent", async () => {
  const copy = await Sandbox.create({ ...jetable, persistent: false, source: { type: "snapshot", snapshotId: snapshot.snapshotId } });
  deepEqual([copy.sourceSnapshotId, await (await copy.runCommand("bin/hello")).stdout()], [snapshot.snapshotId, "hello\n"]);
  const listed = await (await Sandbox.list({ ...jetable, limit: 1 })).toArray();
  deepEqual(listed.map((s) => `${s.name} ${s.status}`), [`${copy.name} running`, "first stopped"]);
  deepEqual([(await copy.stop()).status, (await copy.stop()).status], ["stopped", "stopped"]);
  await rejects(copy.runCommand("true"), /404/);
  await (await Snapshot.get({ ...jetable, snapshotId: snapshot.snapshotId })).delete();
  deepEqual((await Snapshot.list(jetable)).snapshots, []);
});

await step("the next call starts a stopped sandbox from its disk", async () => {
  equal(await (await sandbox.runCommand("sh", ["-c", "whoami; bin/hello"])).stdout(), "user\nhello\n");
  deepEqual([sandbox.status, sandbox.currentSession().timeout], ["running", 3.6e6]);
  await sandbox.delete();
  deepEqual((await Sandbox.list(jetable)).sandboxes, []);
});
