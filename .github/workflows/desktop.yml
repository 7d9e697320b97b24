name: Windows and macOS

on:
  push:
    paths: [keras_skim/**, tests/**, pyproject.toml, .github/workflows/desktop.yml]
  pull_request:
    paths: [keras_skim/**, tests/**, pyproject.toml, .github/workflows/desktop.yml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest] # TensorFlow's macOS wheels are for Apple silicon.
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install ".[test]"
      - run: python export/classify.py --check
      # The other files need fork, POSIX signals or resource limits in some of their tests.
      - run: >-
          python -m pytest -n 2 --dist loadfile
          tests/test_{bindings,cascade,diagnosis,encoder,estimator,export,llm,multilabel}.py
          tests/test_{platforms,releases,remote,report,server_api,small_data,tokenizer,unknown}.py
          tests/test_data_{encodings,exports,labels,tables}.py
