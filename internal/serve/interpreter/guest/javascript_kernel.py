"""A Jupyter kernel for JavaScript: ipykernel speaks the protocol, and Node runs the code.

Debian has no such kernel, and npm's need a compiler. Node starts at the first
call, so that no two sandboxes of a template share the state of its random numbers.
"""

import codecs
import json
import os
import queue
import select
import subprocess
import threading

from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel

# Given so, and not in a file, require and import look for packages from the working folder.
BOOT = "require(process.argv[1])((name, options) => import(name, options), +process.argv[2], +process.argv[3])"


class Node:
    def __init__(self, env):
        theirs, ours = os.pipe()
        self.answers, answers = os.pipe()
        command = ["node", "--eval", BOOT, os.path.join(os.path.dirname(__file__), "evaluate.js"), str(theirs), str(answers)]
        self.process = subprocess.Popen(
            command, env={**os.environ, **env}, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, pass_fds=(theirs, answers)
        )
        os.close(theirs)
        os.close(answers)
        self.calls, self.events = open(ours, "w"), None
        threading.Thread(target=self.listen, daemon=True).start()

    def tell(self, *event):
        if events := self.events:  # what is printed between calls is dropped
            if event[0] == "answer":
                self.events = None
            events.put(event)

    def listen(self):
        """An answer is passed on only after all that was printed before it."""
        streams = {self.process.stdout.fileno(): "stdout", self.process.stderr.fileno(): "stderr"}
        decoders = {fd: codecs.getincrementaldecoder("utf-8")("replace") for fd in streams}
        answers = open(self.answers, "rb")
        while True:
            answered = self.answers in select.select([*streams, self.answers], [], [])[0]
            for fd in select.select(list(streams), [], [], 0)[0]:
                if data := os.read(fd, 1 << 20):  # all that a pipe holds
                    self.tell(streams[fd], decoders[fd].decode(data))
                else:
                    del streams[fd]
            if answered:
                line = answers.readline()
                if not line:
                    self.process.kill()
                    self.process.wait()
                self.tell("answer", json.loads(line or "null"))
                if not line:
                    return

    def run(self, call, printed):
        self.events = events = queue.Queue(16)
        print(json.dumps(call), file=self.calls, flush=True)
        while (event := events.get())[0] != "answer":
            printed(*event)
        return event[1]


class JavaScript(Kernel):
    implementation = "jetable"
    implementation_version = "1"
    banner = "Node.js"
    language_info = {"name": "javascript", "mimetype": "text/javascript", "file_extension": ".js"}
    node = None

    def pre_handler_hook(self):
        """An interrupt is for Node, which is in the same process group."""

    def post_handler_hook(self):
        """There is nothing to take back."""

    def publish(self, kind, **content):
        self.send_response(self.iopub_socket, kind, content)

    async def do_execute(self, code, silent, store_history=True, user_expressions=None, allow_stdin=False):
        call = self.get_parent().get("metadata", {}).get("jetable", {})
        if not self.node or self.node.process.poll() is not None:
            self.node = Node(call.get("lasting_env", {}))
        answer = self.node.run({**call, "code": code}, lambda name, text: self.publish("stream", name=name, text=text))
        if answer is None:
            answer = {"error": {"ename": "DeadKernelError", "evalue": "Node ended, and its variables are lost", "traceback": []}}
        if call.get("warm"):
            self.node.process.kill()
            self.node, self.execution_count = None, 0
        if "error" in answer:
            self.publish("error", **answer["error"])
            return {"status": "error", "execution_count": self.execution_count, **answer["error"]}
        if "data" in answer:
            self.publish("execute_result", execution_count=self.execution_count, data=answer["data"], metadata={})
        return {"status": "ok", "execution_count": self.execution_count, "payload": [], "user_expressions": {}}


IPKernelApp.launch_instance(kernel_class=JavaScript)
