"""Pages as files: their names, safe Markdown, and the parts of them that the user owns."""
