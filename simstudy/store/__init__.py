"""Results on disk: chunks of runs, setup outputs, and the tables that are made from them.

The store knows keys as strings. It runs nothing and summarises nothing.
"""
