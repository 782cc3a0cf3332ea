"""Serves ./file on the guest's loopback, or downloads it many times at once and counts the true copies."""
import resource, socket, sys

resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
content = open("file", "rb").read()

if sys.argv[1] == "serve":
    server = socket.create_server(("127.0.0.1", 3000), backlog=200)
    while True:
        with server.accept()[0] as c:
            if c.recv(4096):
                c.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + content)

address = (socket.gethostbyname("ok.test"), 80)
connections = [socket.socket() for _ in range(int(sys.argv[1]))]
for c in connections:
    c.connect(address)
for c in connections:
    c.sendall(b"GET /file HTTP/1.0\r\nHost: ok.test\r\n\r\n")
print(sum(c.recv(2 * len(content), socket.MSG_WAITALL).endswith(b"\r\n\r\n" + content) for c in connections))
