"""Calling a model through litellm. Every paid call goes through `retries.ask`."""
