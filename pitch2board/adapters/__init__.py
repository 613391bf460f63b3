"""Adapters for Inspect, verifiers and TRL. Each needs its install extra; none holds game rules."""
