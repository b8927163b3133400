"""Reads a chart in an Office file as tables, from the values that are saved with it."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from xlfmt import format_value

from dlos.features.knowledge.reading.tables import table_text


def chart_tables(chart: Element, caption: str) -> Iterator[str]:
    """One for each of its plots that has categories."""
    for plot in chart.iterfind("{*}chart/{*}plotArea/*"):
        series = sorted(plot.iterfind("{*}ser"), key=lambda each: int(_value(each, "{*}order")))
        if series and (labels := _labels(plot.find("{*}ser/{*}cat"))):
            columns = [
                ["", *labels.values()],
                *([each.findtext("{*}tx//{*}v", ""), *_shown(each, labels)] for each in series),
            ]
            yield table_text(list(zip(*columns, strict=True)), 1, caption)


def _labels(categories: Element | None) -> dict[int, str]:
    """By their places."""
    if categories is None:
        return {}
    # The innermost level comes first. A label of an outer one holds until the next.
    inner, *outer = map(_points, categories.findall(".//{*}lvl") or [categories])
    labels = {}
    for index in sorted(inner):
        above = [level[max((n for n in level if n <= index), default=min(level))] for level in reversed(outer) if level]
        labels[index] = " ".join([*above, inner[index]])
    return labels


def _shown(series: Element, places: Iterable[int]) -> list[str]:
    values = series.find("{*}val")
    points, code = {} if values is None else _points(values), series.findtext("{*}val//{*}formatCode") or "General"
    return [format_value(float(points[n]), code).strip() if points.get(n) else "" for n in places]


def _points(holder: Element) -> dict[int, str]:
    return {int(point.attrib["idx"]): point.findtext("{*}v", "") for point in holder.iterfind(".//{*}pt")}


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "0" if found is None else found.get("val", "0")
