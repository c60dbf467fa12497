"""What the user wrote: functions in their roles, factors and levels, the grid and its streams.

Everything here is plain data. Nothing here stores a file, starts a process or calls a function
of the user's.
"""
