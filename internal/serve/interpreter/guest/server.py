"""Starts the interpreter's server in the background, unless it runs.

It ends once the port listens, or with --warm once the kernels are ready. The
port is taken before the slow imports, so a request that comes meanwhile waits.
"""

import errno
import os
import site
import socket
import sys
import tempfile

PORT = 49999


def main():
    try:
        listener = socket.create_server(("127.0.0.1", PORT), backlog=1024)
    except OSError as error:
        sys.exit(0 if error.errno == errno.EADDRINUSE else str(error))
    warm = "--warm" in sys.argv
    scratch = tempfile.mkdtemp(prefix="jetable-interpreter-")
    log = open(os.path.join(scratch, "log"), "a+")
    news, tell = os.pipe()
    if os.fork():
        os.close(tell)
        if warm and not os.read(news, 1):
            log.seek(0)
            sys.exit(log.read())
        return
    os.setsid()
    os.dup2(log.fileno(), 1)
    os.dup2(log.fileno(), 2)
    # Python looks there only if it exists at its start, and pip would make it later.
    os.makedirs(site.getusersitepackages(), exist_ok=True)

    import asyncio

    import api

    asyncio.run(api.serve(listener, scratch, (lambda: os.write(tell, b"!")) if warm else None))


main()
