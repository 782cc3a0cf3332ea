import { deepEqual, rejects } from "node:assert/strict";

const sent = [];
globalThis.fetch = async (...request) => sent.push(request);
const init = { headers: { Authorization: "Bearer key" } };

await rejects(jetable.fetch("https://api.vercel.com/v2/sandboxes", init), /E2B_API_URL is not set/);
process.env.E2B_API_URL = "http://server.test:8";
for (const address of [
  "https://next.vercel.test/v2/sandboxes",
  "https://vercel.com/v2/sandboxes",
  "https://api.vercel.com.other.test/v2/sandboxes",
  "https://api.vercel.com@other.test/v2/sandboxes",
  "https://other.test/?https://api.vercel.com/v2/sandboxes",
  "http://api.vercel.com/v2/sandboxes",
  new Request("https://api.vercel.com/v2/sandboxes"),
  undefined,
]) {
  await rejects(jetable.fetch(address, init), /jetable.mjs refuses/);
}
deepEqual(sent, []);

for (const base of ["https://vercel.com/api", "https://api.vercel.com"]) {
  for (const address of [`${base}/v2/sandboxes?a=b`, new URL(`${base}/v2/sandboxes?a=b`)]) {
    await jetable.fetch(address, init);
    deepEqual(sent.splice(0), [["http://server.test:8/vercel/v2/sandboxes?a=b", init]]);
  }
}
