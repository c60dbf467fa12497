"""What a study is, and how it becomes stored results.

A `Study` holds the user's functions. Its `Design` crosses them into scenarios and arms, and keys
each by the digest of its `code`. A `Plan` finds which runs the `store` lacks. A `pilot` tries and
times them, `packing` shares them out to jobs, and `running` computes them; see `steps`.
"""
