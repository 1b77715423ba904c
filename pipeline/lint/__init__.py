"""Stage 5: the vault is checked. No model, unless asked to look deep."""
