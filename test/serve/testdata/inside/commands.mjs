await step("output and status", async () => {
  let streamed = "";
  const result = await box.commands.run("echo out; echo err >&2", { onStdout: (data) => (streamed += data) });
  deepEqual([result.stdout, result.stderr, result.exitCode, streamed], ["out\n", "err\n", 0, "out\n"]);
  await rejects(run("echo no >&2; exit 3"), { name: "CommandExitError", exitCode: 3, stderr: "no\n", message: "exit status 3" });
  await rejects(run("exit 137"), { exitCode: 137 });
});

await step("user, folder and variables", async () => {
  equal(await run("echo $(whoami) $HOME $PWD $BASE $BOTH", { envs: { BOTH: "own" } }), "user /home/user /home/user base own\n");
  equal(await run("pwd", { cwd: "/tmp" }), "/tmp\n");
  equal(await run("readlink /proc/self/fd/0"), "/dev/null\n");
  await rejects(run("pwd", { cwd: "/absent" }), { name: "InvalidArgumentError", message: /\/absent/ });
  await rejects(run("id", { user: "absent" }), { name: "AuthenticationError", message: /no user "absent"/ });
  await rejects(run("#".repeat(200_000)), { name: "InvalidArgumentError", message: /128 KiB/ });
});

await step("much output", async () => equal(await run("seq 200000"), Array.from({ length: 200_000 }, (_, i) => `${i + 1}\n`).join("")));

await step("many at once", async () => {
  const numbers = ["1", "2", "3", "4", "5", "6"];
  deepEqual(await Promise.all(numbers.map((n) => run(`printf ${n}`))), numbers);
});

await step("what is left in the background holds nothing up", async () => equal(await run("sleep 1000 & echo left"), "left\n"));

await step("input, a list and a second reader", async () => {
  const cat = await box.commands.run("cat", { background: true, stdin: true, envs: { A: "b" }, cwd: "/tmp" });
  deepEqual(await box.commands.list(), [{ pid: cat.pid, cmd: "/bin/bash", args: ["-l", "-c", "cat"], envs: { A: "b" }, cwd: "/tmp" }]);
  await box.commands.sendStdin(cat.pid, "one ");
  await until(() => cat.stdout);
  const second = await box.commands.connect(cat.pid);
  const long = "é".repeat(200_000);
  await box.commands.sendStdin(cat.pid, long);
  await box.commands.closeStdin(cat.pid);
  ok((await cat.wait()).stdout === "one " + long && (await second.wait()).stdout === long);
  await rejects(box.commands.connect(cat.pid), { name: "NotFoundError" });
});

await step("a command outlives its stream, and is killed", async () => {
  const first = await box.commands.run("sleep 1000; echo no", { background: true });
  await first.disconnect();
  await rejects(box.commands.sendStdin(first.pid, "x"), /without standard input/);
  const again = await box.commands.connect(first.pid);
  equal(await again.kill(), true);
  await rejects(again.wait(), { exitCode: -1, message: "signal: killed" });
  equal(await box.commands.kill(first.pid), false);
});

await step("SIGTERM", async () => {
  const trapping = await box.commands.run("trap 'echo term; exit' TERM; echo set; read", { background: true, stdin: true });
  await until(() => trapping.stdout);
  deepEqual(await rpc(box, "process.Process/SendSignal", { process: { pid: trapping.pid }, signal: "SIGNAL_SIGTERM" }), {});
  await trapping.wait().catch(() => {});
  equal(trapping.stdout, "set\nterm\n");
});

await step("a timeout kills", async () => {
  await rejects(run("sleep 1000", { timeoutMs: 300 }), { message: /deadline_exceeded/ });
  await until(async () => (await box.commands.list()).length === 0);
});

await step("the token", async () => {
  ok(await box.isRunning());
  for (const token of ["", "wrong", process.env.E2B_API_KEY, box.trafficAccessToken]) {
    equal((await rpc(box, "process.Process/List", {}, { "X-Access-Token": token })).code, "unauthenticated");
  }
  equal((await rpc(box, "process.Process/StreamInput", {})).code, "unimplemented");
});
