const address = `http://${box.getHost(3000)}`;
const headers = { "e2b-traffic-access-token": box.trafficAccessToken };

await step("a port that is closed, and one that is private", async () => {
  const closed = await visit(address, { headers });
  deepEqual([closed.status, (await closed.json()).message], [502, "the port is not open: nothing listens on 3000 in the sandbox"]);
  await box.files.write("server.pl", webServer);
  const server = await box.commands.run("perl server.pl", { background: true, timeoutMs: 0 });
  await until(() => server.stdout);
  await server.disconnect();
  equal((await visit(address)).status, 403);
  equal((await visit(address, { headers: { "e2b-traffic-access-token": box.envdAccessToken } })).status, 403);
});

await step("the guest sees the request, and no secret of the server", async () => {
  const key = process.env.E2B_API_KEY;
  const secrets = { "X-API-Key": key, Authorization: `Bearer ${key}`, "X-Access-Token": box.envdAccessToken };
  const reply = await visit(`${address}/v2/sandboxes?a=b;c`, { method: "POST", body: "the body", headers: { ...headers, ...secrets } });
  const seen = await reply.text();
  match(seen, new RegExp(`^POST /v2/sandboxes\\?a=b;c HTTP/1.1\r\nHost: localhost:3000\r\n.*X-Forwarded-Host: ${box.getHost(3000)}\r\n.*the body$`, "s"));
  ok(![key, box.envdAccessToken, box.trafficAccessToken].some((secret) => seen.includes(secret)), seen);
  equal(reply.headers.get("set-cookie"), "a=b");
  match(await (await visit(address, { headers: { ...headers, Authorization: "Bearer own" } })).text(), /Bearer own/);
});

await step("by headers, on the API's own origin", async () => {
  const reply = await fetch(`${url}/page`, { headers: { ...headers, "E2b-Sandbox-Id": box.sandboxId, "E2b-Sandbox-Port": "3000" } });
  match(await reply.text(), /^GET \/page /);
  deepEqual([reply.headers.get("set-cookie"), reply.headers.get("content-security-policy")], [null, "sandbox; default-src 'none'"]);
});

await step("a WebSocket", async () => {
  const socket = new WebSocket(`ws://${box.getHost(3000)}/`, { dispatcher, headers });
  socket.onopen = () => socket.send("ping");
  equal((await new Promise((resolve, reject) => Object.assign(socket, { onmessage: resolve, onerror: reject }))).data, "ping");
  socket.close();
});

await step("a port that speaks TLS", async () => {
  const key = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=own -keyout own.pem -out own.pem";
  const server = await box.commands.run(`${key} && echo private >page && openssl s_server -accept 3443 -cert own.pem -WWW`, { background: true });
  await until(() => server.stdout.includes("ACCEPT"));
  equal(await (await visit(`http://${box.getHost(3443)}/page`, { headers })).text(), "private\n");
  await server.kill();
  const { maskRequestHost, httpsPorts } = (await box.getInfo()).network;
  deepEqual([maskRequestHost, httpsPorts], ["localhost:${PORT}", [3443]]);
});
