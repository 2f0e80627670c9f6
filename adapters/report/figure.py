"""A figure with its data table, and the style common to all figures."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import attrs
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adapters.report.latex import render_latex
from application.reporting.comparison_tables import TextTable

COLORS = ("#1f66c1", "#e0781f", "#23926b", "#b8468f", "#7457c4", "#8a6a3b", "#2aa3b8", "#c9403a", "#6b7685")
GRAY, RED, GREEN = "#8b95a3", "#c9403a", "#23926b"
FIGURE_WIDTH = 9.6  # inches

# A spreadsheet may also start a cell after a semicolon, a tab or a line break, depending on its locale.
_FORMULA_START = re.compile(r"^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[-=+@])")
_STYLE: dict[Any, Any] = {
    "font.size": 10.5,
    "text.color": "#232a34",
    "text.parse_math": False,  # run names can contain dollar signs
    "axes.edgecolor": "#b9c0ca",
    "axes.labelcolor": "#4d5766",
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # automatic placement takes 20 % of the rendering time
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebf0",
    "xtick.color": "#4d5766",
    "ytick.color": "#4d5766",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}


@attrs.frozen(eq=False)
class ReportFigure:
    """A figure and its data, all of one origin. `figure` is None for a table."""

    name: str  # stem of the exported files
    origin: str
    title: str
    caption: str
    figure: Figure | None
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    table: TextTable | None = None  # `rows`, formatted for readers

    def iterate_files(self, image_formats: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the extension and the content of each file to export."""
        yield "csv", self.render_csv()
        if self.table:
            yield "tex", render_latex(self.table)
        for image_format in image_formats if self.figure else ():
            yield image_format, self.render_image(image_format)

    def render_image(self, image_format: str) -> bytes:
        """Render the figure as `image_format`: "svg", "pdf" or "png"."""
        assert self.figure is not None
        if layout := self.figure.get_layout_engine():  # run the layout once, without the extra draw pass of `savefig`
            layout.execute(self.figure)
            self.figure.set_layout_engine(None)
        self.figure.savefig(content := io.BytesIO(), format=image_format, dpi=110)
        return content.getvalue()

    def render_csv(self) -> bytes:
        writer = csv.writer(text := io.StringIO())
        writer.writerows([self.columns, *([_format_cell(value) for value in row] for row in self.rows)])
        return text.getvalue().encode()


@contextmanager
def apply_style() -> Iterator[None]:
    """Apply the style. Figures must be both created and rendered inside this context."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser renders SVG text with its own fonts
        yield


def create_panels(panel_count: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """Create a figure of `height` inches with `panel_count` axes in one row."""
    figure = Figure(figsize=(FIGURE_WIDTH, height), layout="constrained")
    panels: list[Axes] = list(figure.subplots(1, panel_count, squeeze=False, **options)[0])
    for axes in panels:
        axes.locator_params(nbins=5)
    return figure, panels


def get_color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def _format_cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA_START.sub("'", value)  # prevents formula injection
    return f"{value:.6g}".replace("nan", "") if isinstance(value, float) else value
