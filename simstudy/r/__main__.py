"""The child process of `files.inspect`: `python -m simstudy.r FILE FOLDER REPLY`."""

import pickle
import sys
from pathlib import Path

from simstudy.r import files
from simstudy.study.errors import StudyError

if __name__ == "__main__":
    file, folder, reply = map(Path, sys.argv[1:])
    try:
        reply.write_bytes(pickle.dumps(files.load(file, folder, {})))
    except StudyError as error:
        reply.write_bytes(pickle.dumps(error))
