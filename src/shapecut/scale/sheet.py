"""The contact sheet: one HTML file that needs no other, with the doubtful results on top."""

import base64
import html
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from .journal import Record

THUMBNAIL_SIDE = 208
MAX_PICTURES = 2000  # About 25 MB, which a browser opens at once. Surer results are only listed.
DOUBTFUL = 0.5

OPENING = '<!doctype html>\n<html lang="en" data-written-by="shapecut">\n'
HEAD = f"""<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>shapecut review</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }}
body {{ margin: 1.5rem; overflow-wrap: anywhere }}
h1 {{ font-size: 1.4rem; margin: 0 }}
h2 {{ font-size: 1.1rem; margin: 1.5rem 0 .5rem }}
main {{ display: grid; gap: 1rem;
       grid-template-columns: repeat(auto-fill, minmax({THUMBNAIL_SIDE}px, 1fr)) }}
figure {{ margin: 0; border: 1px solid #8885; border-radius: 6px; overflow: hidden }}
img {{ display: block; width: 100%; height: {THUMBNAIL_SIDE}px; object-fit: contain;
      background: #8882 }}
figcaption {{ padding: .5rem }}
meter {{ width: 4rem }}
</style>
"""


def is_sheet(path: Path) -> bool:
    """Whether a file is a contact sheet from an earlier run."""
    with path.open("rb") as file:
        return file.read(len(OPENING)) == OPENING.encode()


def render(records: Sequence[Record], thumbnail: Callable[[Record], bytes], linked: bool) -> bytes:
    """The page. With `linked`, each name links to its output, which must lie beside the page."""
    failed = [record for record in records if record.error]
    done = [record for record in records if not record.error]
    done.sort(key=lambda record: (record.confidence, record.name))
    parts = [OPENING, HEAD, "<h1>shapecut review</h1>"]
    parts.append(f"<p>{len(done):,} done, {len(failed):,} failed.</p>")
    if failed:
        items = (f"<li><b>{html.escape(r.name)}</b>: {html.escape(r.error or '')}" for r in failed)
        parts += ["<h2>Failed</h2><ul>", *items, "</ul>"]
    parts.append("<h2>Results, least confident first</h2><main>")
    for rank, record in enumerate(done):
        parts.append(_card(record, thumbnail(record) if rank < MAX_PICTURES else b"", linked))
    return "".join([*parts, "</main></html>\n"]).encode(errors="replace")


def _card(record: Record, jpeg: bytes, linked: bool) -> str:
    name = title = html.escape(record.name)
    if linked and record.outputs:
        title = f'<a href="./{quote(os.fsencode(next(iter(record.outputs))))}">{name}</a>'
    source = "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
    picture = f'<img alt="Outlines on {name}" src="{source}">' if jpeg else ""
    found = {0: "nothing found", 1: "1 object"}.get(record.count, f"{record.count:,} objects")
    return (
        f"<figure>{picture}<figcaption>{title}<br>"
        f'<meter aria-label="confidence" value="{record.confidence:.3f}" low="{DOUBTFUL}" '
        f'optimum="1"></meter> {record.confidence:.2f}, {found}</figcaption></figure>\n'
    )
