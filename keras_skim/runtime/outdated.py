"""Marking a model's saved reports after `calibrate`. Their rows are gone, so they stay."""

import html
import json
import re
from collections.abc import Mapping
from contextlib import suppress

from keras_skim.policy.rules import threshold_name
from keras_skim.runtime.manifest import EVALUATION_REPORT, TRAINING_REPORT, ModelInfo, json_bytes

_MARKS = re.compile(r"<!--outdated-->.*?<!--/outdated-->", re.DOTALL)


def marked_reports(files: Mapping[str, bytes], info: ModelInfo) -> dict[str, bytes]:
    """Return the reports among these files, with a warning if they did not measure this model."""
    marked, llm_threshold = {}, info.policy.llm and info.policy.llm.threshold
    for page, data in (TRAINING_REPORT, EVALUATION_REPORT):
        change: str | None = "changed the model"
        with suppress(KeyError, ValueError):
            figures = json.loads(files[data])
            old = figures.pop("outdated", None) or figures
            then = {name: old[name] for name in ("threshold", "threshold_rule")}
            figures["threshold"] = info.threshold
            figures["threshold_rule"] = info.threshold_rule.to_json()
            before, after = map(threshold_name, (then["threshold"], info.threshold))
            if figures["model_id"] != info.model_id:
                change = "changed the model's answers"
            elif then["threshold"] != info.threshold:
                change = f"moved the threshold from {before} to {after}"
            elif then["threshold_rule"].get("llm", {}).get("threshold") != llm_threshold:
                change = "changed which texts reach the LLM"
            else:
                change = None
            marked[data] = json_bytes(figures | ({"outdated": then} if change else {}))
        if page in files:
            marked[page] = _marked_page(files[page].decode(errors="replace"), change).encode()
    return marked


def _marked_page(page: str, change: str | None) -> str:
    page = _MARKS.sub("", page)
    if not change:
        return page
    banner = (
        f'<p class="note"><b>This report was measured before calibrate {html.escape(change)}.</b> '
        "Its figures no longer hold. Run <code>keras-skim evaluate</code> for current ones.</p>"
    )
    before, heading = (
        f"<!--outdated-->{x}<!--/outdated-->" for x in (banner, "Before calibrate: ")
    )
    return page.replace("<h1>", f"{before}<h1>{heading}", 1)
