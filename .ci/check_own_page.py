"""Follow docs/how-to/web-page.md word for word, with and without a bundler.

Only the addresses change: the page and the server each get a free port, and so two origins.
"""

import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
TYPED = """import { Cascade, type Result } from "keras-skim";
const result: Result = await (await Cascade.load({ wasm: "wasm/" })).classify("A text");
// @ts-expect-error: a label is no number.
export const label: number = result.label;
"""


class Quiet(SimpleHTTPRequestHandler):
    """Serves a folder, and logs nothing."""

    def log_message(self, *_: object) -> None:
        """Do nothing."""


def blocks(language: str) -> list[str]:
    """Return the page's code blocks in one language."""
    page = (ROOT / "docs/how-to/web-page.md").read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def main(work: Path) -> None:
    """Build both pages in a folder beside a clone, and open them."""
    (app := work / "app").mkdir(parents=True)
    (work / "keras_skim").symlink_to(ROOT)
    run = partial(subprocess.run, shell=True, cwd=app, check=True, stdout=subprocess.DEVNULL)
    site = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=app))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{site.server_port}"
    serve = [sys.executable, "-m", "keras_skim.serve", "export/sst", "--port", "0"]
    with (
        subprocess.Popen(
            [*serve, "--allow-origin", origin], cwd=ROOT, stdout=subprocess.PIPE
        ) as server,
        sync_playwright() as playwright,
    ):
        try:
            address = server.stdout.readline().split()[-1].decode()
            (script,), commands = blocks("js"), blocks("sh")
            (app / "main.js").write_text(script.replace("http://127.0.0.1:8000", address))
            run("set -e\n" + "".join(commands))
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            for name, html in zip(("plain", "bundled"), blocks("html"), strict=True):
                (app / f"{name}.html").write_text(html)
                (page := browser.new_page()).goto(f"{origin}/{name}.html")
                expect(page.locator("body")).to_contain_text("by the reader", timeout=60_000)
                print(f"The {name} page escalates to another origin.")
        finally:
            server.terminate()
    (app / "typed.mts").write_text(TYPED)
    run(
        "npm install typescript@5 && npx tsc --strict --noEmit --module nodenext typed.mts",
        stdout=None,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
