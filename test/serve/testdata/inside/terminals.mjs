await step("a terminal", async () => {
  let screen = "";
  const onData = (data) => (screen += Buffer.from(data));
  const shell = await box.pty.create({ cols: 80, rows: 24, onData, timeoutMs: 0 });
  const type = async (keys, shown) => {
    await box.pty.sendInput(shell.pid, Buffer.from(keys));
    await until(() => screen.includes(shown));
  };
  await type("PS1='[$?] '; echo $TERM $(stty size)\n", "xterm-256color 24 80");
  await box.pty.resize(shell.pid, { cols: 100, rows: 30 });
  await shell.disconnect();
  const again = await box.pty.connect(shell.pid, { onData, timeoutMs: 0 });
  await type("sh -c 'stty size; exec sleep 1000'\n", "30 100");
  await type("\x03", "[130] ");
  await type("exit $?\n", "");
  await rejects(again.wait(), { exitCode: 130 });
});

await step("a terminal is killed", async () => {
  const shell = await box.pty.create({ cols: 80, rows: 24, onData() {} });
  equal(await box.pty.kill(shell.pid), true);
  await rejects(shell.wait(), { exitCode: -1 });
  equal(await box.pty.kill(shell.pid), false);
});
