"""Stage 4: the pages get their index, and the log says what changed. No model."""
