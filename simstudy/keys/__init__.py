"""What decides a number: code, values, files and packages, each reduced to a short digest.

`reach` follows a function to all that it can use. `inputs` describes the files and variables that
it was seen to read. `settings` combines these digests into the keys of the stored runs.
"""
