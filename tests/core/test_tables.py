import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vad.core import tables
from vad.core.errors import VadError
from vad.core.tables import read_table, read_text, write_table


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@x", "'=x", "<script>", 'a,"b"'])
def test_text_stays_text_in_a_spreadsheet_and_reads_back_as_it_was(tmp_path, text):
    write_table(tmp_path / "t.csv", ["name", "value"], [[text, -0.1234567890123]])
    _, written = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert written[0][0] not in "=+-@"
    assert read_table(tmp_path / "t.csv", ["name"]).rows == [(2, [text, "-0.1234567890123"])]


@given(st.text("abcé入口ñüßøД_-#0123 .", min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_misread(tmp_path_factory, name, encoding):
    (path := tmp_path_factory.getbasetemp() / "text").write_text(f"path\n{name}", encoding=encoding)
    assert read_text(path) == f"path\n{name}"


def test_limits_are_refused_before_reading_on(tmp_path):
    (path := tmp_path / "t.csv").write_text("name\n" + "a\n" * 11)
    with pytest.raises(VadError, match="more than 10 rows"):
        read_table(path, ["name"], most_rows=10)
    with path.open("wb") as file:
        file.truncate(tables.MOST_BYTES + 1)
    with pytest.raises(VadError, match="the limit for a table"):
        read_table(path, ["name"])


def test_a_quote_that_is_never_closed_does_not_swallow_rows(tmp_path):
    (path := tmp_path / "t.csv").write_text('name,note\na,"oops\nb,fine\nc,fine\n')
    with pytest.raises(VadError, match="quote"):
        read_table(path, ["name"])
