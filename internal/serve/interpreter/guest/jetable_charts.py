"""Reads a matplotlib figure back into the data that E2B's SDK calls a chart."""

import math
import re


def plain(value):
    """Returns value in the types that JSON has."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(each) for each in value]
    kind = type(value)
    if kind.__name__ in ("NaTType", "NAType"):
        return None
    if hasattr(kind, "isoformat"):
        return value.isoformat()
    if kind.__module__.startswith("numpy") and hasattr(kind, "tolist") and not kind.__name__.endswith("longdouble"):
        return str(value) if kind.__name__ == "datetime64" else plain(value.tolist())
    return str(value)


def chart_of(figure):
    charts = [chart_in(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]
    if len(charts) == 1:
        return charts[0]
    return {"type": "superchart" if charts else "unknown", "title": figure.texts[0].get_text() if figure.texts else None, "elements": charts}


def chart_in(axes):
    for read in (pie, bars, boxes, lines, scatter):
        if chart := read(axes):
            return {"title": axes.get_title() or None, **chart}
    return {"type": "unknown", "title": axes.get_title() or None, "elements": []}


def named(artist, otherwise):
    """Gives an artist's label, unless that is one that matplotlib made up."""
    label = str(artist.get_label() or "")
    return label if label and not label.startswith("_") else otherwise


def labels(x, y):
    found = {}
    for name, axis in ("x", x), ("y", y):
        text = axis.get_label_text() or None
        unit = re.search(r"\s\((.+)\)|\[(.+)\]", text or "")
        found.update({name + "_label": text, name + "_unit": unit and (unit[1] or unit[2])})
    return found


def label_at(axis, position):
    """Gives the name of the nearest tick, or where ticks are mere numbers the position itself."""
    ticks = axis.get_majorticklocs()
    if scale_of(axis)[0] == "categorical" or type(axis.get_major_locator()).__name__ == "FixedLocator" and len(ticks):
        return axis.get_majorticklabels()[abs(ticks - position).argmin()].get_text()
    value = scale_of(axis)[1](position)
    return value if isinstance(value, str) else f"{value:g}"


def scale_of(axis):
    """Gives the scale's name, and what turns a position on it into a value."""
    converter = type(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter).__name__
    if "Category" in converter:
        return "categorical", axis.get_major_formatter()
    if "Period" in converter:
        from pandas import Period

        return "datetime", lambda at: Period(ordinal=int(at), freq=getattr(axis, "freq", None) or axis.axes.freq).to_timestamp().isoformat()
    if "Date" in converter:
        from matplotlib.dates import num2date

        return "datetime", lambda at: num2date(at).replace(tzinfo=None).isoformat()
    return axis.get_scale(), float


def points(kind, axes, series):
    if not series:
        return None
    chart = {"type": kind, **labels(axes.xaxis, axes.yaxis)}
    values = []
    for name, axis in ("x", axes.xaxis), ("y", axes.yaxis):
        scale, value = scale_of(axis)
        values.append(value)
        chart[name + "_scale"] = scale
        chart[name + "_ticks"] = [value(at) for at in axis.get_majorticklocs()]
        chart[name + "_tick_labels"] = [label.get_text() for label in axis.get_majorticklabels()]
    chart["elements"] = [
        {"label": label, "points": [[value(at) if at is not None and math.isfinite(at) else None for value, at in zip(values, point)] for point in data.tolist()]}
        for label, data in series
    ]
    return chart


def lines(axes):
    drawn = [line for line in axes.lines if line.get_transform() is axes.transData and len(line.get_xydata())]  # not those of axhline, or for a legend
    return points("line", axes, [(named(line, f"Line {n}"), line.get_xydata()) for n, line in enumerate(drawn)])


def scatter(axes):
    groups = [each for each in axes.collections if type(each).__name__ == "PathCollection"]
    return points("scatter", axes, [(named(group, f"Group {n}"), group.get_offsets()) for n, group in enumerate(groups)])


def pie(axes):
    wedges = [patch for patch in axes.patches if type(patch).__name__ == "Wedge"]
    return wedges and {"type": "pie", "elements": [{"label": named(w, ""), "angle": abs(w.theta2 - w.theta1), "radius": w.r} for w in wedges]}


def bars(axes):
    groups = [each for each in axes.containers if type(each).__name__ == "BarContainer" and len(each)]
    if not groups:
        return None
    lying = groups[0].orientation == "horizontal"
    along, across = (axes.yaxis, axes.xaxis) if lying else (axes.xaxis, axes.yaxis)
    elements = []
    for n, group in enumerate(groups):
        for bar in group:
            middle, value = (bar.get_y() + bar.get_height() / 2, bar.get_width()) if lying else (bar.get_x() + bar.get_width() / 2, bar.get_height())
            elements.append({"label": label_at(along, middle), "group": named(group, named(group[0], f"Group {n}")), "value": value})
    return {"type": "bar", **labels(along, across), "elements": elements}


def boxes(axes):
    """A box plot leaves only shapes: a box, a whisker from the middle of each end, a line across, and markers."""
    strokes = [line.get_xydata() for line in axes.lines if line.get_linestyle() != "None"]
    markers = [line.get_xydata() for line in axes.lines if line.get_linestyle() == "None"]
    shapes = strokes + [patch.get_path().vertices[:5] for patch in axes.patches if type(patch).__name__ == "PathPatch"]
    for at, value, along, across in (0, 1, axes.xaxis, axes.yaxis), (1, 0, axes.yaxis, axes.xaxis):
        elements = []
        for box in (shape for shape in shapes if len(shape) == 5 and (shape[0] == shape[4]).all()):
            left, right = box[:, at].min(), box[:, at].max()
            middle = (left + right) / 2
            pairs = [stroke for stroke in strokes if len(stroke) == 2]
            whiskers = [point[value] for pair in pairs if abs(pair[:, at] - middle).max() < 1e-9 for point in pair]
            medians = [pair[0, value] for pair in pairs if abs(pair[0, at] - left) + abs(pair[1, at] - right) < 1e-9]
            if len(whiskers) == 4 and medians:
                quartiles = {"first_quartile": box[:, value].min(), "median": medians[0], "third_quartile": box[:, value].max()}
                outliers = [point[value] for group in markers for point in group if abs(point[at] - middle) < 1e-9]
                elements.append({"label": label_at(along, middle), "min": min(whiskers), **quartiles, "max": max(whiskers), "outliers": outliers})
        if elements:
            return {"type": "box_and_whisker", **labels(along, across), "elements": elements}
    return None
