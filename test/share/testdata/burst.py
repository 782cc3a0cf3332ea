"""Does the same random things, in quick succession, to two folders, and checks that they answer alike."""
import os, random, stat, sys

seed, count, tops = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
names = ["a", "b", "c", "A", "d.txt", "tmp_obj_1", "0f", ".envrc", "x.lock", "é"]
draw = random.Random(seed)
opened = {top: [None] * 4 for top in tops}


def kind(path):
    return stat.S_IFMT(os.lstat(path).st_mode)


def describe(path):
    st = os.lstat(path)
    if stat.S_ISREG(st.st_mode):
        with open(path, "rb") as f:
            return st.st_mode, st.st_size, f.read()
    return st.st_mode, sorted(os.listdir(path)) if stat.S_ISDIR(st.st_mode) else os.readlink(path)


def perform(top, op, path, to, slot, data, number):
    path, to, fds = f"{top}/{path}", f"{top}/{to}", opened[top]
    if op == "open":
        if fds[slot] is not None:
            os.close(fds[slot])
            fds[slot] = None
        flags = [os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_APPEND, os.O_RDWR | os.O_TRUNC][number % 4]
        fds[slot] = os.open(path, flags | os.O_CREAT | os.O_NOFOLLOW, 0o644)
    if op in ("open", "write", "pwrite", "truncate", "pread", "fstat"):
        fd = fds[slot]
        if fd is None:
            return None
        return {
            "pwrite": lambda: os.pwrite(fd, data, number), "truncate": lambda: os.ftruncate(fd, number),
            "pread": lambda: os.pread(fd, 9999, number), "fstat": lambda: os.fstat(fd).st_size,
        }.get(op, lambda: os.write(fd, data))()
    if op == "chmod" and kind(path) != stat.S_IFLNK:
        return os.chmod(path, 0o700 | number & 0o77)
    if op == "utime":
        os.utime(path, (number, number), follow_symlinks=False)
        return number % 3 or os.lstat(path).st_mtime
    if op == "rename" and kind(path) == stat.S_IFREG:
        return os.rename(path, to)
    if op == "object":  # as git stores one
        temporary, final = os.path.dirname(path) + "/tmp_obj_2", os.path.dirname(path) + "/ab"
        with open(temporary, "wb") as f:
            f.write(data)
        try:
            return os.link(temporary, final)
        finally:
            os.unlink(temporary)
    return {
        "mkdir": lambda: os.mkdir(path), "rmdir": lambda: os.rmdir(path), "unlink": lambda: os.unlink(path),
        "symlink": lambda: os.symlink("nowhere", path), "look": lambda: describe(path),
    }.get(op, lambda: None)()


ops = ["open"] * 5 + ["write", "mkdir", "unlink", "rename"] * 3 + "pwrite truncate pread fstat chmod utime object rmdir rmdir symlink look".split()
folders = ["."]
for step in range(count):
    path, to = (f"{draw.choice(folders[-6:])}/{draw.choice(names)}" for _ in "12")
    action = draw.choice(ops), path, to, draw.randrange(4), draw.randbytes(draw.choice([1, 100, 5000])), draw.randrange(9000)
    results = []
    for top in tops:
        try:
            results.append(perform(top, *action))
        except OSError as e:
            results.append(e.strerror)
    assert results[0] == results[1], (step, action[:4], str(results)[:500])
    if action[0] == "mkdir" and results[0] is None and path.count("/") < 6 and ".envrc" not in path:
        folders.append(path)
