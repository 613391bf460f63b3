"""The built-in scripted policies, used as baselines. None of them calls a language model."""
