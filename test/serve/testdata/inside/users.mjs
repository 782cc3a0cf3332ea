await step("root, sudo and a new account", async () => {
  equal(await run("echo $(id -un) $HOME $PWD", { user: "root" }), "root /root /root\n");
  equal(await run("id -gn; sudo sh -c 'echo guest:x:4242:4242::/tmp:/bin/sh >>/etc/passwd; id -u'"), "user\n0\n");
  equal(await run("echo $UID $PWD", { user: "guest" }), "4242 /tmp\n");
  equal((await box.files.write("mine", "x", { user: "root" })).path, "/root/mine");
  await box.files.write("a/b", "x", { user: "guest" });
  deepEqual((await Promise.all(["/root/mine", "/tmp/a", "/tmp/a/b"].map((path) => box.files.getInfo(path)))).map((e) => e.owner), ["root", "guest", "guest"]);
  await rejects(box.files.read("mine", { user: "absent" }), { name: "AuthenticationError" });
});
