"""Fetch and research web pages."""
