# The quick checks of .ci/run, before each commit. To turn them on: .venv/bin/pre-commit install
# They use the tools in .venv, which `python start.py test` installs, so their versions are those of CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(nslab/.*\.py|pyproject\.toml)$
        pass_filenames: false
