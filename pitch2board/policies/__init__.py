"""The built-in policies, from `random` to `oracle`. None of them calls a model."""
