"""Stage 3: names become topics, claims are reconciled, and each topic gets a cited, linked article."""
