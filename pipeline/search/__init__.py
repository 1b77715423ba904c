"""Find claims and passages by their words, and by the links between sources. No model."""
