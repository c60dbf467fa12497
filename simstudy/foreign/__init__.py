"""Tables of results that were made elsewhere, read into our frame of runs.

`files` reads a file as it was saved. `runs` turns that into a row a run, as `request` describes
its columns. `results` summarizes the runs, and `folder` stores them for the report.
"""
