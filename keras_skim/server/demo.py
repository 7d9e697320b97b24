"""The demo page, and the copy of LiteRT.js that it runs on."""

import base64
import hashlib
import mimetypes
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from keras_skim.errors import SkimError
from keras_skim.pretrained.cache import cache_folder
from keras_skim.terminal import note

_STATIC, _PINS = Path(__file__).with_name("static"), Path(__file__).with_name("litert")
# Building the wheel copies the client into `static`. In a checkout it is still in its own folder.
_CHECKOUT_CLIENT = Path(__file__).parents[2] / "clients" / "js"


def install_litert() -> Path:
    """Return the cached folder of LiteRT.js's packages. npm fetches and checks them once."""
    pins = hashlib.sha256((_PINS / "package-lock.json").read_bytes()).hexdigest()
    folder = cache_folder() / f"litert-js-{pins[:12]}"
    if folder.is_dir():
        return folder
    npm = shutil.which("npm")
    if npm is None:
        raise SkimError("--demo fetches LiteRT.js once, with npm. Install Node.js, or drop --demo.")
    note(f"Fetching LiteRT.js (10 MB) with npm, to {folder}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as aside:
        shutil.copytree(_PINS, aside, dirs_exist_ok=True, copy_function=shutil.copyfile)
        command = [npm, "ci", "--ignore-scripts", "--no-audit", "--loglevel=error"]
        done = subprocess.run(command, cwd=aside, capture_output=True, text=True, check=False)
        if done.returncode:
            cause = done.stderr.strip().partition("\n")[0]
            raise SkimError(f"npm could not fetch LiteRT.js ({cause}). Try again, or drop --demo.")
        if not folder.is_dir():  # Another server may have been quicker.
            Path(aside, "node_modules", "@litertjs").rename(folder)
    return folder


def add_demo(app: FastAPI, litert: Path) -> None:
    """Serve the page at `/`, and its files under `/demo/`. It may call no other site."""
    # Windows's registry may call these plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("application/wasm", ".wasm")
    page = (_STATIC / "index.html").read_text("utf-8")
    (import_map,) = re.findall(r'<script type="importmap">(.*?)</script>', page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    policy = (
        f"default-src 'self'; script-src 'self' 'sha256-{digest}' 'wasm-unsafe-eval'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )

    @app.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    app.mount("/demo/litert", GZipMiddleware(StaticFiles(directory=litert), compresslevel=1))
    files = StaticFiles(directory=_STATIC)
    files.all_directories.append(_CHECKOUT_CLIENT)
    app.mount("/demo", files)
