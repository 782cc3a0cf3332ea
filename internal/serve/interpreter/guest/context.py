"""A context is one Jupyter kernel. This runs code in it, and turns its messages into the SDK's."""

import asyncio
import os
import queue
import re
import time
import uuid

import zmq
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager

FORMATS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "application/pdf": "pdf",
    "application/json": "json",
    "application/javascript": "javascript",
    "e2b/data": "data",
    "e2b/chart": "chart",
}

# Code whose client has left is interrupted every few seconds, and after so many tries its kernel is ended.
INTERRUPT_EVERY, INTERRUPTS = 2, 5


def language_of(name):
    name = (name or "python").strip().lower()
    return {"js": "javascript", "ts": "typescript"}.get(name, name)


def kernel_for(language):
    specs = KernelSpecManager().get_all_specs()
    names = [name for name, found in specs.items() if found["spec"].get("language", "").lower() == language]
    return min(names, key=lambda name: (not name.startswith("jetable-"), name), default=None)


def error(name, value, traceback=""):
    return {"type": "error", "name": name, "value": value, "traceback": re.sub(r"\x1b\[[0-9;]*m", "", traceback)}


def output_of(message, language):
    kind, content = message["msg_type"], message["content"]
    if kind == "execute_input":
        return {"type": "number_of_executions", "execution_count": content["execution_count"]}
    if kind == "stream":
        return {"type": content["name"], "text": content["text"], "timestamp": time.time_ns()}
    if kind == "error":
        return error(content["ename"], content["evalue"], "\n".join(content["traceback"]))
    if kind not in ("execute_result", "display_data"):
        return None
    result = {"type": "result", "is_main_result": kind == "execute_result"}
    for mime, value in content["data"].items():
        if mime in FORMATS:
            result[FORMATS[mime]] = value.rstrip("\n") if mime in ("image/png", "image/jpeg") else value
        else:
            result.setdefault("extra", {})[mime] = value
    text = result.get("text", "")
    if language == "python" and len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":  # E2B gives a string without its quotes
        result["text"] = text[1:-1]
    return result


class Context:
    # scratch is a private folder for the kernels' sockets. A port would be open to whoever knows the sandbox's ID.
    scratch = None

    def __init__(self, language, kernel, cwd):
        self.id, self.language, self.kernel, self.cwd = str(uuid.uuid4()), language, kernel, cwd
        self.manager = self.client = None
        self.turn = asyncio.Lock()
        # While anyone waits to replace or remove the kernel, code that runs gives way.
        self.ending = 0

    def describe(self):
        return {"id": self.id, "language": self.language, "cwd": self.cwd}

    async def start(self):
        os.makedirs(self.scratch, mode=0o700, exist_ok=True)  # code may have emptied /tmp
        path = os.path.join(self.scratch, uuid.uuid4().hex[:12])
        manager = AsyncKernelManager(kernel_name=self.kernel, transport="ipc", ip=path, connection_file=path + ".json")
        await manager.start_kernel(cwd=self.cwd)
        self.manager, self.client = manager, manager.client()
        self.client.context.setsockopt(zmq.RCVHWM, 0)  # or output would be dropped while a client is slow
        self.client.start_channels(stdin=False, hb=False, control=False)
        try:
            await self.client.wait_for_ready(timeout=600)
        except RuntimeError:
            await self.stop()
            raise

    async def stop(self):
        manager, client, self.manager = self.manager, self.client, None
        if manager:
            client.stop_channels()
            await manager.shutdown_kernel(now=True)

    async def restart(self):
        self.ending += 1
        async with self.turn:
            self.ending -= 1
            await self.stop()
            await self.start()

    async def remove(self):
        self.ending += 1
        async with self.turn:
            await self.stop()

    async def warm(self):
        async def check(output):
            if output["type"] == "error":
                raise RuntimeError(output["traceback"] or output["value"])

        await self.execute("0", {"warm": True}, check, asyncio.Event())

    async def execute(self, code, metadata, send, left):
        """Passes each output to send. The event left says that nobody waits for them."""
        async with self.turn:
            if left.is_set():
                return
            if self.ending:
                return await send(error("ContextRestarting", "the context was restarted or removed"))
            if not self.manager or not await self.manager.is_alive():
                await self.stop()
                try:
                    await self.start()
                except (RuntimeError, OSError) as cause:
                    return await send(error("DeadKernelError", f"the kernel did not start: {cause}"))
            content = {"code": code, "silent": False, "store_history": "warm" not in metadata, "allow_stdin": False, "stop_on_error": False}
            request = self.client.session.msg("execute_request", content, metadata={"jetable": metadata})
            self.client.shell_channel.send(request)
            if failure := await self.follow(request["header"]["msg_id"], send, left):
                await self.stop()
                await send(failure)

    async def follow(self, request, send, left):
        """Returns None once the code has ended, or else why its kernel must."""
        interrupts, due = 0, 0
        while not self.ending:
            if left.is_set() and time.monotonic() >= due:
                if interrupts == INTERRUPTS:
                    break
                await self.manager.interrupt_kernel()
                interrupts, due = interrupts + 1, time.monotonic() + INTERRUPT_EVERY
            try:
                message = await self.client.get_iopub_msg(timeout=0.25)
            except queue.Empty:
                if not await self.manager.is_alive():
                    return error("DeadKernelError", "the kernel ended, perhaps for want of memory, and its variables are lost")
                continue
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                while await self.client.shell_channel.msg_ready():  # the replies say nothing more
                    await self.client.get_shell_msg()
                return None
            if output := output_of(message, self.language):
                await send(output)
        return error("ContextRestarting", "the context was restarted or removed")
