"""The file through which a worker reports."""

import io
from types import SimpleNamespace

from ctp_conformance._job import Journal


def test_a_line_that_is_finished_while_the_file_is_read(tmp_path):
    path = tmp_path / "journal"
    path.write_bytes(b'["first", 1]\n["sec')
    missing = [b'ond", 2]\n']

    class Growing(io.BufferedReader):
        def __next__(self):
            return self.grown(super().__next__())

        def read(self):
            return self.grown(super().read())

        def grown(self, data):
            if missing and not data.endswith(b"\n"):
                with path.open("ab") as file:
                    file.write(missing.pop())
            return data

    journal = Journal(SimpleNamespace(open=lambda mode: Growing(io.FileIO(path))))
    assert journal.read() + journal.read() == [("first", 1), ("second", 2)]
