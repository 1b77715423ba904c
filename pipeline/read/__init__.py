"""Stage 1: a source file becomes a header and sections. No model."""
