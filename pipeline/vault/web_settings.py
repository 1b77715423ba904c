"""The settings under [web]: how gaps are researched."""

from pipeline.vault.tables import Table


class Web(Table):
    pass
