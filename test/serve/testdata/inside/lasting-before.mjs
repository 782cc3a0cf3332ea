await step("a command and a watcher", async () => {
  const counter = await box.commands.run('while read line; do echo $((++n)) $line; done', { background: true, stdin: true, timeoutMs: 0 });
  await box.commands.sendStdin(counter.pid, "first\n");
  await until(() => counter.stdout);
  await counter.disconnect();
  await box.files.makeDir("lasting");
  const watcher = await rpc(box, "filesystem.Filesystem/CreateWatcher", { path: "lasting" });
  await box.files.write("lasting/note", JSON.stringify({ pid: counter.pid, watcher }));
});
