"""The build graph of the example vault. A vault made by `wikimake init` has the same two lines.

    raw/*  --read-->  sections  --summarize-->  claims  --link-->  articles  --index-->  wiki/index.md
                                    |                      |                              wiki/log.md
                              wiki/sources/          wiki/concepts/
                                                     wiki/entities/
                                                     wiki/stories/
                                                     wiki/connections/

    Last, lint checks it all.

    target      code                  model calls, each cached in .build-cache/replies/
    read        pipeline/read/        none
    summarize   pipeline/explain/     claims (a section), rollup (a long source)
    link        pipeline/explain/     subjects, compare, page, relation, timeline, overview
    index       pipeline/index/       none
    lint        pipeline/lint/        none; with `wikimake lint --deep`: verify, reconcile, questions

The tasks are declared in pipeline/engine/build_graph.py, so that every vault runs the same graph.
"""

from pipeline.graph import dodo

globals().update(dodo(__file__))
