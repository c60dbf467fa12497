"""Tables of results that were made elsewhere, read into our frame of runs.

`files` reads a file into a `Sheet`. `runs` turns that into a row a run, as a `Request` describes
its columns. `results` summarizes the runs, and stores them in the form that the report reads.
"""
