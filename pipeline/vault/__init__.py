"""A vault on disk: where things are, its settings, and how a new one is laid out."""
