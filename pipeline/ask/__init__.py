"""Answer a question from the wiki, and keep what is learned."""
