"""A model through litellm: each provider's habits, one request, the retries and the loop."""
