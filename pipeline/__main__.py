"""`python -m pipeline` is the `wikimake` command."""

from pipeline.cli import main

raise SystemExit(main())
