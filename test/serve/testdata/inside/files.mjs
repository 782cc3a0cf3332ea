const { files } = box;

await step("writing and reading", async () => {
  deepEqual(await files.write("f/a b/é.txt", "the first text"), { name: "é.txt", path: "/home/user/f/a b/é.txt", type: "file", metadata: undefined });
  await files.write("~/f/a b/é.txt", "héllo");
  equal(await files.read("f/a b/é.txt"), "héllo");
  await files.write("f/empty", "");
  equal(await files.read("f/empty"), "");
  match(await files.read("/proc/version"), /^Linux/);
  await rejects(files.read("absent"), { name: "FileNotFoundError" });
  for (const path of ["f", "/dev/zero"]) {
    await rejects(files.read(path), { name: "InvalidArgumentError" });
    await rejects(files.write(path, "x"), { name: "InvalidArgumentError" });
  }
});

await step("each form of upload", async () => {
  const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, i) => (i * i) % 251));
  for (const [data, options] of [[new Blob([bytes])], [new Blob([bytes]).stream()], [new Blob([bytes]), { gzip: true }], [new Blob([bytes]), { useOctetStream: true }]]) {
    await files.remove("/tmp/bytes");
    await files.write("/tmp/bytes", data, options);
    ok(bytes.equals(await files.read("/tmp/bytes", { format: "bytes", gzip: true })));
  }
  ok(bytes.equals(Buffer.from(await new Response(await files.read("/tmp/bytes", { format: "stream" })).arrayBuffer())));
  for (const useOctetStream of [false, true]) {
    const dir = `/tmp/${useOctetStream}/deep`;
    const written = await files.write([{ path: `${dir}/1`, data: "one" }, { path: `${dir}/2`, data: "two" }], { useOctetStream });
    deepEqual(await Promise.all(written.map((w) => files.read(w.path))), ["one", "two"]);
  }
});

await step("an upload over the limit", async () => {
  await rejects(files.write("/tmp/large", new ArrayBuffer(9 << 20)), /limit of 8388608 bytes/);
  equal(await files.exists("/tmp/large"), false);
  // Unlike the SDK, this states its length.
  equal((await fetch(await box.uploadUrl("f/a b/é.txt"), { method: "POST", body: new ArrayBuffer(9 << 20) })).status, 413);
  ok((await files.read("f/a b/é.txt")) === "héllo");
});

await step("an upload that breaks off or does not fit leaves the old content, and a whole one keeps links", async () => {
  await run("mkdir l; cd l; printf old >file; ln file hard; ln -s file soft; chmod 640 file");
  let sent = 0;
  const breaking = new ReadableStream({ pull: (to) => (sent++ < 3 ? to.enqueue(new Uint8Array(600_000)) : to.error(new Error("broken"))) });
  await rejects(files.write("l/soft", breaking));
  equal(await files.read("l/hard"), "old");
  const bytes = Buffer.alloc(2_500_000, "0123456");
  await files.write("l/soft", new Blob([bytes]));
  ok(bytes.equals(await files.read("l/hard", { format: "bytes" })));
  equal(await run("cd l; stat -c '%n %F %h %a' *"), "file regular file 2 640\nhard regular file 2 640\nsoft symbolic link 1 777\n");
  await run("sudo mount -t tmpfs -o size=64k small l; printf old >l/file");
  await rejects(files.write("l/file", new ArrayBuffer(100_000)), { name: "NotEnoughSpaceError" });
  equal(await files.read("l/file"), "old");
});

await step("metadata", async () => {
  deepEqual((await files.write("f/tagged", "x", { metadata: { Author: "me", n: "1" } })).metadata, { author: "me", n: "1" });
  deepEqual((await files.getInfo("f/tagged")).metadata, { author: "me", n: "1" });
  await files.write("f/tagged", "y", { metadata: { n: "2" } });
  await rejects(files.write("f/tagged", "z", { metadata: { n: "2".repeat(5000) } }), { name: "InvalidArgumentError" });
  deepEqual([(await files.getInfo("f/tagged")).metadata, await files.read("f/tagged")], [{ n: "2" }, "y"]);
});

await step("folders, links, moves and removal", async () => {
  deepEqual([await files.makeDir("f/x/y"), await files.makeDir("f/x/y")], [true, false]);
  await rejects(files.makeDir("f/empty"), { name: "InvalidArgumentError" });
  await run("ln -s x f/link; ln -s nowhere f/lost");
  const listed = async (depth) => (await files.list("f", { depth })).map((e) => `${e.name}:${e.type}`).join();
  equal(await listed(1), "a b:dir,empty:file,link:symlink,lost:symlink,tagged:file,x:dir");
  equal(await listed(2), "a b:dir,é.txt:file,empty:file,link:symlink,lost:symlink,tagged:file,x:dir,y:dir");
  equal((await files.getInfo("f/link")).symlinkTarget, "/home/user/f/x");
  const { modifiedTime, ...moved } = await files.rename("f/a b/é.txt", "g/new");
  deepEqual(moved, {
    name: "new", type: "file", path: "/home/user/g/new", size: 6, mode: 0o644, permissions: "-rw-r--r--",
    owner: "user", group: "user", symlinkTarget: undefined, metadata: undefined,
  });
  ok(Math.abs(modifiedTime - Date.now()) < 600_000);
  await rejects(files.rename("absent", "other"), { name: "FileNotFoundError" });
  await rejects(files.list("absent"), { name: "FileNotFoundError" });
  await rejects(files.remove(""), { name: "InvalidArgumentError" });
  await files.remove("f");
  deepEqual([await files.exists("f"), await files.exists("g/new"), await files.exists("g/new/below")], [false, true, false]);
});
