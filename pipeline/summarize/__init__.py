"""Stage 2: sections become claims, each tied to a passage, and a source gets its summary."""
