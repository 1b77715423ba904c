"""The settings under [memory]: how conversations are captured and recalled."""

from pipeline.vault.tables import Table


class Memory(Table):
    pass
