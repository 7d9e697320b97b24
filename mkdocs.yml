# `mkdocs build` writes the manual to site/, and `mkdocs serve` shows it.
site_name: keras_skim
strict: true
use_directory_urls: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # Otherwise each page would call Google Fonts.
  features: [content.code.copy, navigation.sections, navigation.tabs]

extra_css: [docs/site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_section_style: list
            heading_level: 2
            members_order: source
            show_root_full_path: false
            show_root_heading: true
            show_source: false

hooks: [.ci/site_files.py]
extra:
  site_files:
    - README.md
    - CHANGELOG.md
    - docs/**/*.*
    - android_demo/README.md
    - android_demo/app/build.gradle.kts
    - android_demo/app/src/main/AndroidManifest.xml
    - android_demo/app/src/main/kotlin/kerasskim/LiteRt.kt
    - export/README.md
    - notebooks/README.md
    - notebooks/*.ipynb
    - results/*/README.md
    - results/*/*.png

not_in_nav: results/*/README.md
nav:
  - Start:
      - Overview: README.md
      - Tutorial: docs/tutorial.md
      - Concepts: docs/concepts.md
      - Notebooks: notebooks/README.md
  - How to:
      - Train:
          - docs/how-to/unknown.md
          - docs/how-to/rare-label.md
          - docs/how-to/multilabel.md
          - docs/how-to/must-pass.md
          - docs/how-to/no-rows.md
          - docs/how-to/choose-a-reader.md
          - docs/how-to/replace-llm-calls.md
      - Ship:
          - docs/how-to/check-a-model.md
          - docs/how-to/set-the-threshold.md
          - docs/how-to/ship-without-a-server.md
          - docs/how-to/deploy-the-server.md
          - docs/how-to/web-page.md
          - Put a model in an Android app: android_demo/README.md
          - docs/how-to/bindings.md
      - Improve:
          - docs/how-to/keep-texts-on-the-device.md
          - docs/how-to/traffic.md
          - docs/how-to/label-next.md
  - Reference:
      - Commands:
          - docs/reference/commands.md
          - docs/reference/training.md
          - docs/reference/predict.md
          - docs/reference/report.md
          - docs/reference/suggest.md
          - docs/reference/server.md
      - Code:
          - docs/reference/python.md
          - docs/reference/api.md
          - docs/reference/clients.md
      - Files:
          - docs/reference/data.md
          - docs/reference/limits.md
          - docs/reference/files.md
          - export/README.md
      - Rules:
          - docs/reference/threshold.md
          - docs/reference/familiarity.md
          - docs/reference/targets.md
          - docs/reference/multilabel.md
          - docs/reference/readers.md
          - docs/reference/synthetic.md
          - docs/reference/llm.md
  - Results:
      - docs/results.md
      - docs/skim-paper.md
      - docs/pooling-paper.md
  - Contributing:
      - docs/architecture.md
      - docs/development.md
      - CHANGELOG.md
