"""Renders a report as one self-contained HTML file without scripts."""

import base64
from pathlib import Path

import jinja2

from adapters.report.contents import Contents
from adapters.report.latex import render_latex
from adapters.report.provenance_table import format_libraries

_ORIGIN_TITLES = {"real": "On real robots", "virtual": "On virtual robots", "simulated": "In simulation"}


def render_page(contents: Contents, footnote: str) -> bytes:
    differing_settings = {key: values for key, values in contents.settings.items() if len(set(values)) > 1}
    return render_template(
        "report.html.jinja",
        contents=contents,
        differing_settings=differing_settings,
        origin_titles=_ORIGIN_TITLES,
        footnote=footnote,
    )


def render_template(template_name: str, **values: object) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        data_url=_encode_data_url,
        duration=_format_duration,
        latex=render_latex,
        libraries=format_libraries,
        percent=lambda fraction: f"{100 * fraction:.1f}",
    )
    return environment.get_template(template_name).render(values).encode(errors="replace")


def _encode_data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _format_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
