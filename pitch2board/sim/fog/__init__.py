"""The rules, records and kernels that the `fog` edition adds. Its Python half is `game.fog`."""
