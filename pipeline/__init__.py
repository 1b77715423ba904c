"""wikimake: compile a folder of sources into a linked, cited Markdown wiki."""

__version__ = "0.1.0"
