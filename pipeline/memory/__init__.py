"""Turn an agent's conversations into daily logs, and bring the wiki back to it."""
