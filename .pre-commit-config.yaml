repos:
  - repo: local
    hooks:
      - id: wikimake-lint
        name: wikimake lint
        entry: wikimake lint --tracked
        language: system
        pass_filenames: false
        always_run: true
