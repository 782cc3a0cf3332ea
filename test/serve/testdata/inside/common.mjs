import assert from "node:assert/strict";
import { Agent, WebSocket, fetch as undiciFetch } from "undici";

const { equal, deepEqual, match, ok, rejects } = assert;
const url = process.env.E2B_API_URL;

async function step(name, run) {
  const start = Date.now();
  try {
    await run();
  } catch (error) {
    console.error(`${name}:`, error);
    process.exit(1);
  }
  console.log(`${Date.now() - start} ms: ${name}`);
}

async function until(holds) {
  for (const end = Date.now() + 120_000; !(await holds()); await new Promise((go) => setTimeout(go, 30))) {
    ok(Date.now() < end, `never: ${holds}`);
  }
}

const run = async (command, options) => (await box.commands.run(command, options)).stdout;

// Browsers and curl take each name under localhost for loopback. Node asks the system.
const dispatcher = new Agent({ connect: { lookup: (_, { all }, done) => done(null, all ? [{ address: "127.0.0.1", family: 4 }] : "127.0.0.1", 4) } });
const visit = (address, init) => undiciFetch(address, { dispatcher, ...init });

// rpc makes the calls that only E2B's other SDKs do.
async function rpc(sandbox, method, message, headers) {
  const reply = await fetch(`${url}/${method}`, {
    method: "POST",
    body: JSON.stringify(message),
    headers: { "Content-Type": "application/json", "E2b-Sandbox-Id": sandbox.sandboxId, "X-Access-Token": sandbox.envdAccessToken, ...headers },
  });
  return reply.json();
}

// webServer answers with the request, and sends back the first message of a WebSocket.
const webServer = String.raw`
  use IO::Socket::INET; use Digest::SHA "sha1_base64"; $| = 1;
  my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3000", Listen => 8, ReuseAddr => 1) or die;
  print "ready\n";
  while (my $c = $listener->accept) {
    my $head = do { local $/ = "\r\n\r\n"; <$c> };
    if ($head =~ /^Sec-WebSocket-Key: (\S+)/mi) {
      print $c "HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ", sha1_base64($1 . "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"), "=\r\n\r\n";
      read $c, my $frame, 10;
      print $c "\x81\x04", substr($frame, 2, 4) ^ substr($frame, 6, 4);
      read $c, $frame, 1;
    } else {
      read $c, my $body, $head =~ /^Content-Length: (\d+)/mi ? $1 : 0;
      print $c "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nSet-Cookie: a=b\r\nConnection: close\r\n\r\n$head$body";
    }
    close $c;
  }`;
