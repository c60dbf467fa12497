"""Plans, checks and computes. Only this package starts a process or calls a user's function.

The `supervisor` takes a study through every step. It loads none of the user's code, and
talks to a `pool` of `worker` processes. Each of those is a `host` to the study.
"""
