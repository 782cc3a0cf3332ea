await step("input as a stream", async () => {
  const cat = await box.commands.run("cat", { background: true, stdin: true });
  const input = box.commands.streamInput(cat.pid);
  await input.send("first\n");
  await until(() => cat.stdout === "first\n");
  const lines = Array.from({ length: 20 }, (_, i) => `${i}\n`);
  for (const line of lines) await input.send(line);
  await input.close();
  await box.commands.closeStdin(cat.pid);
  equal((await cat.wait()).stdout, "first\n" + lines.join(""));
});

await step("to a terminal", async () => {
  let shown = "";
  const terminal = await box.pty.create({ cols: 80, rows: 24, onData: (data) => (shown += Buffer.from(data)) });
  const input = box.pty.streamInput(terminal.pid);
  await input.send("echo $((6 * 7)); exit\n");
  await input.close();
  await terminal.wait();
  match(shown, /42/);
});

await step("to a command that is not there, which is told before the stream ends", async () => {
  const input = box.commands.streamInput(999999, { timeoutMs: 0 });
  await until(() => input.send("lost").then(() => false, (error) => error.name === "NotFoundError"));
});
