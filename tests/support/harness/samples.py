"""The fenced code blocks of the documentation."""

import re
import textwrap
from typing import NamedTuple

from harness.shell import SOURCE

PIECE = re.compile(
    r"^#+ (?P<heading>[^\n]*)|^ *```(?P<language>\S*)\n(?P<code>.*?)^ *```$", re.M | re.S
)


class Sample(NamedTuple):
    page: str
    section: str
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def pages():
    found = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]
    return sorted(str(path.relative_to(SOURCE)) for path in found)


def samples(page):
    text = (SOURCE / page).read_text()
    section = ""
    for piece in PIECE.finditer(text):
        if piece["heading"]:
            section = piece["heading"]
        else:
            line = text.count("\n", 0, piece.start()) + 1
            yield Sample(page, section, line, piece["language"], textwrap.dedent(piece["code"]))
