"""How steps and variables show themselves in a notebook. It fetches no array."""

from __future__ import annotations

import html
import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ._attributes import ReaderAttributes
from ._errors import Error

if TYPE_CHECKING:
    from ._reader import ReaderStep
    from ._variable import Variable

_MOST_ROWS = 50


def show_step(step: ReaderStep) -> str:
    try:
        names, attributes = list(step), step.attrs
        rows = ((name, *_describe(step, name)) for name in names)
        tables = _table(("Variable", "dtype", "Shape or value", "Blocks"), rows, len(names))
        tables += _table(("Attribute", "Value"), attributes.items(), len(attributes))
    except Error as error:
        tables = f"<p>{_text(error)}</p>"
    return f"<div><b>Step {step.number}</b>{tables}</div>"


def show_variable(variable: Variable) -> str:
    title = f"<b>{_text(variable.name)}</b> {_text(variable.dtype)} {_text(variable._extent)}"
    try:
        with variable._hold as native:
            attributes = ReaderAttributes(native)
        prefix = variable.name + "/"
        own = [(n.removeprefix(prefix), attributes[n]) for n in attributes if n.startswith(prefix)]
        blocks = map(variable._block, range(variable._block_count))
        rows = ((block.index, block.writer_rank, block.start, block.shape) for block in blocks)
        tables = _table(("Attribute", "Value"), own, len(own))
        tables += _table(("Block", "Writer rank", "Start", "Shape"), rows, variable._block_count)
    except Error as error:
        tables = f"<p>{_text(error)}</p>"
    return f"<div>{title}, in step {variable._hold.number}{tables}</div>"


def _describe(step: ReaderStep, name: str) -> tuple[Any, ...]:
    variable = step.variable(name)
    extent = step[name] if variable.kind == "value" else variable._extent
    return variable.dtype.name, extent, variable._block_count


def _table(heads: Sequence[str], rows: Iterable[Sequence[Any]], count: int) -> str:
    if count == 0:
        return ""
    lines = ["".join(f"<th>{head}</th>" for head in heads)]
    for row in itertools.islice(rows, _MOST_ROWS):
        lines.append("".join(f"<td>{_text(cell)}</td>" for cell in row))
    if count > _MOST_ROWS:
        lines.append(f'<td colspan="{len(heads)}">and {count - _MOST_ROWS} more</td>')
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _text(value: Any) -> str:
    # A name may hold bytes that are no UTF-8, which a notebook's JSON cannot carry.
    text = str(value).encode(errors="backslashreplace").decode()
    return html.escape(text if len(text) <= 200 else text[:200] + "…")
