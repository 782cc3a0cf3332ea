"""Prints the inotify events of a folder, and what each written file then holds."""
import ctypes, os, struct, sys

KINDS = {0x2: "modify", 0x8: "close_write", 0x100: "create", 0x200: "delete"}
libc = ctypes.CDLL(None)
fd = libc.inotify_init()
assert libc.inotify_add_watch(fd, sys.argv[1].encode(), sum(KINDS)) > 0
print("ready", flush=True)
while True:
    events = os.read(fd, 65536)
    while events:
        _, mask, _, size = struct.unpack_from("iIII", events)
        name, events = events[16 : 16 + size].rstrip(b"\0").decode(), events[16 + size :]
        words = [KINDS[mask & sum(KINDS)], name]
        if name == "stop":
            sys.exit()
        if words[0] == "close_write":
            try:
                words.append(open(os.path.join(sys.argv[1], name)).read().strip())
            except OSError:
                continue
        print(*words, flush=True)
