"""The HTTP routes that E2B's code interpreter SDK calls."""

import asyncio
import base64
import json
import os

from tornado import httpserver, iostream, web

from context import Context, kernel_for, language_of

contexts = {}
defaults = {}


class Refusal(web.HTTPError):
    def __init__(self, status, text):
        super().__init__(status)
        self.text = text


def add(language, cwd=None):
    language = language_of(language)
    kernel = kernel_for(language)
    cwd = os.path.abspath(cwd or ".")
    if not kernel:
        raise Refusal(400, f"this sandbox has no Jupyter kernel for {language}; use python or javascript, or install one in a template")
    if not os.path.isdir(cwd):
        raise Refusal(400, f"{cwd} is not a directory")
    context = Context(language, kernel, cwd)
    contexts[context.id] = context
    return context


def default(language):
    language = language_of(language)
    if defaults.get(language) not in contexts:
        defaults[language] = add(language).id
    return contexts[defaults[language]]


def find(name):
    if name not in contexts:
        raise Refusal(404, f"context {name} was not found")
    return contexts[name]


class Handler(web.RequestHandler):
    def body(self, **kinds):
        """Returns the request's fields, each of its kind or None."""
        try:
            given = json.loads(self.request.body or "{}")
            fields = [given.get(name) for name in kinds]
        except (ValueError, AttributeError):
            raise Refusal(400, "the request is not a JSON object") from None
        for value, (name, kind) in zip(fields, kinds.items()):
            if value is not None and not isinstance(value, kind):
                raise Refusal(400, f"the request's {name} is of the wrong type")
        return fields

    def reply(self, value):
        self.set_header("Content-Type", "application/json")
        self.write(json.dumps(value))

    def write_error(self, status, exc_info=(None, "", None), **_):
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(getattr(exc_info[1], "text", None) or str(exc_info[1]))


class Health(Handler):
    def get(self):
        self.reply("OK")


class Execute(Handler):
    def initialize(self):
        self.left = asyncio.Event()

    def on_connection_close(self):
        self.left.set()

    async def post(self):
        code, name, language, env = self.body(code=str, context_id=str, language=str, env_vars=dict)
        if code is None or name and language:
            raise Refusal(400, "give code, and a context or a language but not both")
        env = {key: str(value) for key, value in (env or {}).items()}
        if any(not key or "=" in key or "\0" in key + value for key, value in env.items()):
            raise Refusal(400, "a variable's name must not be empty or hold =, and it must hold no NUL")
        context = find(name) if name else default(language)
        lasting = json.loads(base64.b64decode(self.request.headers.get("Jetable-Env", "")) or "null") or {}
        self.set_header("Content-Type", "application/x-ndjson")
        await self.send(None)  # the SDK's timeout for the code starts with the header
        await context.execute(code, {"env": env, "lasting_env": lasting}, self.send, self.left)
        await self.send({"type": "end_of_execution"})

    async def send(self, output):
        if self.left.is_set():
            return
        if output:
            self.write(json.dumps(output) + "\n")
        try:
            await self.flush()
        except iostream.StreamClosedError:
            self.left.set()


class Contexts(Handler):
    def get(self):
        self.reply([context.describe() for context in contexts.values()])

    async def post(self):
        context = add(*self.body(language=str, cwd=str))
        try:
            await context.restart()
        except Exception:
            contexts.pop(context.id, None)
            raise
        self.reply(context.describe())


class OneContext(Handler):
    async def delete(self, name):
        await contexts.pop(find(name).id).remove()
        self.reply(None)


class Restart(Handler):
    async def post(self, name):
        await find(name).restart()
        self.reply(None)


async def serve(listener, scratch, warmed):
    Context.scratch = scratch
    routes = [("/health", Health), ("/execute", Execute), ("/contexts", Contexts), ("/contexts/([^/]+)", OneContext), ("/contexts/([^/]+)/restart", Restart)]
    listener.setblocking(False)
    httpserver.HTTPServer(web.Application(routes, log_function=lambda _: None), max_header_size=1 << 20).add_socket(listener)
    first = [default("python"), default("javascript")]
    if warmed:
        await asyncio.gather(*(context.warm() for context in first))
        warmed()
    await asyncio.Event().wait()
