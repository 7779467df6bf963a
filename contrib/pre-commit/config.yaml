# An entry for .pre-commit-config.yaml. It checks a branch when it is pushed, since a commit may well be unfinished.
# Turn it on with `pre-commit install --hook-type pre-push`. donegate must be on the PATH.
repos:
  - repo: local
    hooks:
      - id: donegate
        name: no unfinished work
        entry: donegate check
        language: system
        stages: [pre-push, manual]
        always_run: true
        pass_filenames: false
