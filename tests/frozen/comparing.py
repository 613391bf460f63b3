"""Comparing what a release had with what there is now, which may have more."""


def only_keys_of(then, now):
    """`now` without the keys that later versions have added."""
    if isinstance(then, dict):
        return {key: only_keys_of(value, now[key]) for key, value in then.items()}
    if isinstance(then, list):
        return [only_keys_of(*pair) for pair in zip(then, now, strict=True)]
    return now


def lost_names(then, now):
    """The names that have lost a parameter, flag or key, or have them in another order."""
    return [x for x, parts in then.items() if [p for p in now[x] if p in parts] != parts]
