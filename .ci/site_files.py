"""A MkDocs hook that gives the site the repository's layout, with the README as its home page.

The pages link to files outside docs/, such as android_demo/README.md. With this, the same relative
links work on a code host and in the site, and MkDocs checks them all.
"""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Replace the files of docs/ with those that `extra.site_files` names, from the root."""
    paths = {path for pattern in config.extra["site_files"] for path in ROOT.glob(pattern)}
    ours = [
        File(path.relative_to(ROOT).as_posix(), str(ROOT), config.site_dir, False)
        for path in sorted(paths)
    ]
    return Files([*(file for file in files if file.src_dir != config.docs_dir), *ours])
