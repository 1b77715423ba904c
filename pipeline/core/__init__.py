"""The vocabulary and the text algorithms that every stage shares."""
