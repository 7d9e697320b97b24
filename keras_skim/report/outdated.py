"""Marking a model's saved reports when its threshold moves. Their rows are gone, so they stay."""

import html
import json
import re
from contextlib import suppress
from pathlib import Path

from keras_skim.report.decisions import threshold_name
from keras_skim.runtime.folder import EVALUATION_REPORT, TRAINING_REPORT, is_foreign, read_files
from keras_skim.runtime.manifest import ModelInfo, json_bytes

_MARKS = re.compile(r"<!--outdated-->.*?<!--/outdated-->", re.DOTALL)


def marked_reports(folder: Path, info: ModelInfo) -> dict[str, bytes]:
    """Return the folder's reports, saying which threshold they measured and which is current.

    Example:
        commit(folder, marked_reports(folder, moved.info))
    """
    marked = {}
    for page, data in (TRAINING_REPORT, EVALUATION_REPORT):
        files = read_files(folder, (n for n in (page, data) if not is_foreign(folder / n)))
        warning = "This report was measured before calibrate moved the threshold."
        with suppress(KeyError, ValueError):
            figures = json.loads(files[data])
            old = figures.pop("outdated", None) or figures
            then = {name: old[name] for name in ("threshold", "threshold_rule")}
            figures |= {"threshold": info.threshold, "threshold_rule": info.threshold_rule}
            before, after = map(threshold_name, (then["threshold"], info.threshold))
            warning = f"{warning[:-1]} from {before} to {after}."
            if then["threshold"] == info.threshold:
                warning = ""
            marked[data] = json_bytes(figures | ({"outdated": then} if warning else {}))
        if page in files:
            marked[page] = _marked_page(files[page].decode(errors="replace"), warning).encode()
    return marked


def _marked_page(page: str, warning: str) -> str:
    page = _MARKS.sub("", page)
    if not warning:
        return page
    banner = (
        f'<p class="note"><b>{html.escape(warning)}</b> What it says of the cascade and of the '
        "threshold no longer holds. Run <code>keras-skim evaluate</code> for current figures.</p>"
    )
    before, heading = (
        f"<!--outdated-->{x}<!--/outdated-->" for x in (banner, "Before calibrate: ")
    )
    return page.replace("<h1>", f"{before}<h1>{heading}", 1)
