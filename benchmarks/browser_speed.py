"""The JavaScript client's time for one text a call, in Chromium, with no text escalated.

python benchmarks/browser_speed.py MODEL DATA
"""

import shutil

from arguments import model_and_rows
from load import started
from playwright.sync_api import sync_playwright

_TIMING = """async (texts) => {
  const { Cascade } = await import("/demo/keras_skim.js");
  const cascade = await Cascade.load({ wasm: "/demo/litert/core/wasm", model: "/v1/skim.tflite" });
  const rounds = [];
  while (rounds.length < 5) {
    const start = performance.now();
    for (const text of texts) await cascade.classify(text);
    rounds.push((1000 * (performance.now() - start)) / texts.length);
  }
  return rounds.sort((a, b) => a - b)[2];
}"""


def main() -> None:
    """Print the median of five rounds."""
    model, rows = model_and_rows(__doc__)
    with started("-m", "keras_skim.serve", model, "--demo") as server, sync_playwright() as tools:
        arguments = ["--disable-background-networking"]
        page = tools.chromium.launch(
            executable_path=shutil.which("chromium"), args=arguments
        ).new_page()
        page.goto(f"http://127.0.0.1:{server.port}")
        page.wait_for_selector("#text")
        print(f"{page.evaluate(_TIMING, rows.texts):.0f} microseconds a text")


if __name__ == "__main__":
    main()
