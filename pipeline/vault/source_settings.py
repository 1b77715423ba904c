"""The settings under [sources]: which files are compiled."""

from pipeline.vault.tables import Table


class Sources(Table):
    pass
