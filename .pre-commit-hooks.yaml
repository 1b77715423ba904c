- id: wikimake-lint
  name: wikimake lint
  description: Refuse a commit whose wiki is stale or has a dead link. Needs no key.
  entry: wikimake lint --tracked
  language: python
  pass_filenames: false
  always_run: true
