"""The PDF of a report's HTML."""

import io
import re
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from studyspec.audit.storage.files import replacing

NO_PANGO = (
    "No PDF was written, because the Pango library is missing. The HTML report has the same content. "
    "Install Pango with `sudo apt install libpango-1.0-0 libpangoft2-1.0-0` or `brew install pango`, "
    "then run this command again."
)
# Hiding these with CSS would still cost most of their time.
_UNPRINTED = re.compile(r'<div class="scroll unprinted">.*?</table></div>', re.DOTALL)


def write_pdf(html: Path, pdf: Path, note: Callable[[str], None]) -> None:
    try:
        with redirect_stdout(io.StringIO()):  # it prints advice of its own
            import weasyprint
    except OSError:
        note(NO_PANGO)
        return
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
    text = _UNPRINTED.sub("", html.read_text(encoding="utf-8"))
    with replacing(pdf) as draft:
        weasyprint.HTML(string=text, url_fetcher=fetcher).write_pdf(draft)
