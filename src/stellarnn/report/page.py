"""Build an HTML page that embeds its figures and escapes all text."""

import base64
import io
from collections.abc import Iterable, Sequence

import jinja2
from matplotlib.figure import Figure

from .._utils.formatting import format_cell
from .._utils.output_files import PathLike, atomic_write
from .._utils.version import __version__
from .plots import render_figure

_CSS_PIXELS_PER_INCH = 100


class Page:
    """A sequence of headings, paragraphs, tables and figures, rendered by `page.html`."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[dict[str, object]] = []

    def add_heading(self, text: str) -> None:
        """Start a section, which is also linked from the top of the page."""
        self._blocks.append({"kind": "heading", "text": text})

    def add_paragraph(self, text: str) -> None:
        """Append a paragraph of plain text."""
        self._blocks.append({"kind": "paragraph", "text": text})

    def add_table(
        self,
        caption: str,
        column_names: Sequence[str],
        formats: Sequence[str],
        rows: Iterable[Iterable[object]],
    ) -> None:
        """Append a table, with one format specification in `formats` for each column.

        Columns with the format "s" are aligned left, and the others right. NaN is shown as a dash.
        """
        formatted_rows = [
            [format_cell(value, spec) for value, spec in zip(row, formats, strict=True)]
            for row in rows
        ]
        self._blocks.append(
            {
                "kind": "table",
                "text": caption,
                "column_names": column_names,
                "css_classes": ["text" if spec == "s" else "number" for spec in formats],
                "rows": formatted_rows,
            }
        )

    def add_figure(self, figure: Figure, caption: str) -> None:
        """Append `figure` as an embedded PNG image."""
        png_buffer = io.BytesIO()
        render_figure(figure, png_buffer)
        self._blocks.append(
            {
                "kind": "figure",
                "text": caption,
                "image": base64.b64encode(png_buffer.getvalue()).decode(),
                "width": round(_CSS_PIXELS_PER_INCH * figure.get_figwidth()),
            }
        )

    def write(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the page to `path` atomically. An existing file requires `overwrite`."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
        )
        template = environment.get_template("page.html")
        html = template.render(title=self._title, blocks=self._blocks, version=__version__)
        with atomic_write(path, overwrite) as temporary_path:
            temporary_path.write_text(html, encoding="utf-8", errors="replace")
