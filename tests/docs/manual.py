"""The manual's pages, and the examples in them."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    page.relative_to(ROOT).as_posix() for pattern in ("*.md", "docs/**/*.md") for page in ROOT.glob(pattern)
)

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$|(?<=\n\n)((?:    [^\n]*\n)+)", re.MULTILINE | re.DOTALL)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose_of(page):
    return _BLOCK.sub("", text_of(page))


def examples_of(page):
    """In order, ("python", a block) and ("sh", a line)."""
    for language, fenced, indented in _BLOCK.findall(text_of(page)):
        if language == "python":
            yield "python", fenced
        elif language == "console":
            yield from (("sh", line[2:]) for line in fenced.splitlines() if line.startswith("$ "))
        elif language in ("sh", ""):
            lines = textwrap.dedent(fenced + indented).replace("\\\n", "").splitlines()
            yield from (("sh", line) for line in lines if line)
