"""Opens many connections at once, then prints each different checksum with its count."""
import collections, hashlib, resource, socket, sys

resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
address = (socket.gethostbyname("ok.test"), 80)
connections = [socket.socket() for _ in range(int(sys.argv[1]))]
for c in connections:
    c.setblocking(False)
    c.connect_ex(address)
for c in connections:
    c.setblocking(True)
    c.sendall(b"GET /file HTTP/1.0\r\nHost: ok.test\r\n\r\n")
bodies = (c.makefile("rb").read().partition(b"\r\n\r\n")[2] for c in connections)
for checksum, count in collections.Counter(hashlib.sha256(b).hexdigest() for b in bodies).items():
    print(checksum, count)
