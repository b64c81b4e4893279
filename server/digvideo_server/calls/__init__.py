"""Calls to the neural models, with their prompts."""
