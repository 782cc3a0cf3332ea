await step("a watch that streams", async () => {
  await box.files.makeDir("w/old");
  const flat = [], deep = [];
  const watches = [
    await box.files.watchDir("w", (e) => flat.push(`${e.type} ${e.name}`)),
    await box.files.watchDir("w", (e) => deep.push(e), { recursive: true, includeEntry: true }),
  ];
  await box.files.write("w/old/f", "text");
  await until(() => deep.some((e) => e.type === "write" && e.name === "old/f" && e.entry.size === 4));
  await run("cd w; mkdir -p new/er; : >new/er/g; echo >a; chmod 600 a; mv a b; rm b");
  await until(() => flat.includes("remove b") && deep.some((e) => e.type === "create" && e.name === "new/er/g"));
  deepEqual(flat, ["create new", "create a", "write a", "chmod a", "rename a", "create b", "remove b"]);
  await Promise.all(watches.map((w) => w.stop()));
  await rejects(box.files.watchDir("absent", () => {}), { name: "FileNotFoundError" });
  await rejects(box.files.watchDir("w/old/f", () => {}), { name: "InvalidArgumentError" });
});

await step("a watch that is polled", async () => {
  const watcher = await rpc(box, "filesystem.Filesystem/CreateWatcher", { path: "w" });
  const poll = () => rpc(box, "filesystem.Filesystem/GetWatcherEvents", watcher);
  await box.files.makeDir("w/polled");
  let events;
  await until(async () => (events = (await poll()).events));
  deepEqual(events[0], { name: "polled", type: "EVENT_TYPE_CREATE" });
  deepEqual(await rpc(box, "filesystem.Filesystem/RemoveWatcher", watcher), {});
  equal((await poll()).code, "not_found");
});
