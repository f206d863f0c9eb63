"""Run the examples in the manual, and write their output and figures into the pages.

Usage: python tools/manual_examples.py [PAGE...]

A page's ``python`` blocks and ``stellarnn`` commands run in order, in one namespace and one
directory. A ``text`` block directly after an example holds that example's output. An image in
``figures/`` is the file of the same name that the examples write.
"""

import contextlib
import io
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from stellarnn.cli import main

ROOT = Path(__file__).parents[1]
EXAMPLE_PATTERN = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
FIGURE_PATTERN = re.compile(r"\]\(figures/([^)]+)\)")
COMMAND_PATTERN = re.compile(r"^stellarnn (.*)", re.MULTILINE)


class Example(NamedTuple):
    """A code block of a page."""

    language: str
    code: str
    documented_output: str | None


def list_pages() -> list[Path]:
    """Return the README and every page of the manual."""
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def parse_examples(page: Path) -> list[Example]:
    """Return the examples of `page`, in order."""
    matches = EXAMPLE_PATTERN.finditer(page.read_text(encoding="utf-8"))
    return [Example(match["language"], match["code"], match["output"]) for match in matches]


def list_figures(page: Path) -> list[str]:
    """Return the names of the image files that the examples of `page` must write."""
    return FIGURE_PATTERN.findall(page.read_text(encoding="utf-8"))


def run_command(arguments: str) -> None:
    """Run ``stellarnn`` in this process, and raise RuntimeError unless it succeeds."""
    with mock.patch("sys.argv", ["stellarnn", *shlex.split(arguments, comments=True)]):
        try:
            main()
        except SystemExit as exit_request:
            if exit_request.code:
                message = f"stellarnn {arguments} exited with status {exit_request.code}"
                raise RuntimeError(message) from None


def run_example(example: Example, namespace: dict[str, object]) -> str:
    """Run `example` in the current directory, and return what it prints."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if example.language == "python":
            exec(example.code, namespace)
        else:
            for arguments in COMMAND_PATTERN.findall(example.code):
                run_command(arguments)
    return "".join(f"{line.rstrip()}\n" for line in output.getvalue().splitlines())


def update_page(page: Path) -> None:
    """Run the examples of `page`, and replace its output blocks and figures."""
    namespace: dict[str, object] = {}

    def replace_output(match: re.Match[str]) -> str:
        example = Example(match["language"], match["code"], match["output"])
        output = run_example(example, namespace)
        if example.documented_output is None:
            return match[0]
        return f"```{example.language}\n{example.code}```\n\n```text\n{output}```\n"

    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        text = EXAMPLE_PATTERN.sub(replace_output, page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")
        for name in list_figures(page):
            shutil.copyfile(name, page.parent / "figures" / name)


if __name__ == "__main__":
    default_pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/tutorials/*.md"))]
    for selected_page in [Path(path).resolve() for path in sys.argv[1:]] or default_pages:
        update_page(selected_page)
