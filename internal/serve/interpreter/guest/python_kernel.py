"""Jupyter's own Python kernel, with the variables of each call, and tables and charts as data."""

import io
import os
import random
import ssl
import sys

from ipykernel.kernelapp import IPKernelApp
from IPython.core.formatters import BaseFormatter, JSONFormatter

from jetable_charts import chart_of, plain


def is_a(value, module, name):
    """Imports nothing: if the module is not loaded, nothing is of its types."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


class Tables(BaseFormatter):
    def __call__(self, value):
        if is_a(value, "pandas", "DataFrame"):
            return {str(name): plain(column.tolist()) for name, column in value.items()}


class Charts(BaseFormatter):
    def __call__(self, value):
        if is_a(value, "matplotlib.figure", "Figure"):
            try:
                return plain(chart_of(value))
            except Exception:  # the picture is still of use
                return {"type": "unknown", "title": None, "elements": []}


class Values(JSONFormatter):
    def __call__(self, value):
        try:
            return plain(value) if isinstance(value, (list, dict)) else super().__call__(value)
        except RecursionError:  # it holds itself
            return None


def warm():
    """Loads what a first chart would, so that the template has it in memory."""
    import matplotlib.pyplot as plt
    import pandas

    table = pandas.read_csv(io.StringIO("a,b\nx,1\ny,2"))
    figure = table.groupby("a").sum().plot.bar().figure
    for value in table, figure:
        app.shell.display_formatter.format(value)
    plt.close(figure)


def reseed():
    """Every sandbox of a template starts with the same memory, and must not draw the same numbers."""
    random.seed()
    ssl.RAND_add(os.urandom(48), 48)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()


class Calls:
    def __init__(self):
        self.lasting, self.before = None, {}

    def begin(self, _):
        call = app.kernel.get_parent().get("metadata", {}).pop("jetable", None)  # once, though a cell may run others
        if not call:
            return
        if call.get("warm"):
            return warm()
        if self.lasting is None:
            reseed()
        if call["lasting_env"] != self.lasting:
            self.lasting = call["lasting_env"]
            os.environ.update(self.lasting)
        self.before = {name: os.environ.get(name) for name in call["env"]}
        os.environ.update(call["env"])

    def end(self, _):
        for name, value in self.before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        self.before = {}


del sys.path[0]  # this folder's names are not to hide the user's
app = IPKernelApp.instance()
app.initialize(sys.argv[1:] + ["--HistoryManager.enabled=False"])
formatter = app.shell.display_formatter
formatter.formatters.update({"e2b/data": Tables(parent=formatter), "e2b/chart": Charts(parent=formatter), "application/json": Values(parent=formatter)})
calls = Calls()
app.shell.events.register("pre_run_cell", calls.begin)
app.shell.events.register("post_run_cell", calls.end)
app.start()
