"""Playing a language model through litellm: provider differences, requests and retries."""
