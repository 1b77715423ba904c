"""Asking a model: typed requests and replies, their prompts, the cache, and what a call may cost."""
