import csv

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from vad.core.errors import VadError
from vad.core.timeline import Timeline
from vad.data_manifests import tables
from vad.data_manifests.tables import read_table, read_text, write_table
from vad.detect import Scores
from vad.evaluate import read_scores, write_scores


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@x", "'=x", "<script>", 'a,"b"'])
def test_text_stays_text_in_a_spreadsheet_and_reads_back_as_it_was(tmp_path, text):
    write_table(tmp_path / "t.csv", ["name", "value"], [[text, -0.1234567890123]])
    _, written = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert written[0][0] not in "=+-@"
    assert read_table(tmp_path / "t.csv", ["name"]).parse(dict) == {
        "row 2": {"name": text, "value": "-0.1234567890123"}
    }


@given(st.text("abcé入口ñüßøД_-#0123 .", min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_misread(tmp_path_factory, name, encoding):
    (path := tmp_path_factory.getbasetemp() / "text").write_text(f"path\n{name}", encoding=encoding)
    assert read_text(path) == f"path\n{name}"


AWKWARD = st.text("'\"=+-@ \t\r\n,;|\0\ufeff\xa0a盗窃", min_size=1) | st.text(min_size=1)


@given(st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=4))
@example([("盗窃", "name;a;b;c"), (" =a ", "=a '"), ("' a'", "x" * 200_000)])
@settings(max_examples=500)
def test_any_text_that_we_write_reads_back_the_same(tmp_path_factory, rows):
    write_table(path := tmp_path_factory.getbasetemp() / "any.csv", ["name", "note"], rows)
    assert list(read_table(path, ["name"]).parse(lambda cells: (cells["name"], cells["note"])).values()) == rows


@given(st.sets(AWKWARD, min_size=1, max_size=3))
def test_any_name_that_we_write_beside_scores_reads_back_the_same(tmp_path_factory, names):
    scores = Scores(Timeline.of_snippets(2, 20, 30), np.array([0.1, 1 / 3]))
    write_scores(path := tmp_path_factory.getbasetemp() / "scores.csv", dict.fromkeys(names, scores))
    assert {name: each.values.tolist() for name, each in read_scores(path).items()} == {n: [0.1, 1 / 3] for n in names}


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
