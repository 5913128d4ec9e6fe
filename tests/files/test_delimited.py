import csv
import io
import random

import pytest

from index_store.errors import GeokinError
from stream_app.files import source
from tests.files.reading import follows, good_posts, posts

pytestmark = pytest.mark.usefixtures("any_block_size")


@pytest.mark.parametrize("separator", ",;\t")
def test_texts_and_line_numbers_agree_with_the_csv_module(save, separator):
    rng = random.Random(1)
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(["note", "user", "text", "lat", "lon"])
    texts, bad_lines = [], []
    for _ in range(150):
        note, text = ("".join(rng.choices('ab é"\n,;\\', k=rng.randrange(12))) for _ in range(2))
        place = rng.choice([[1, 2]] * 8 + [[999, 2], [1], [1, 2, 3]])
        if place == [1, 2]:
            texts.append(text.strip() or None)
        else:
            bad_lines.append(file.getvalue().count("\n") + 1)
        writer.writerow([note, "ana", text, *place])
        file.write("\n" * (rng.random() < 0.1))
    rows, bad = posts(save(file.getvalue()))
    assert [row.text for row in rows] == texts
    assert list(bad) == bad_lines


@pytest.mark.parametrize("separator", ",\t")
def test_a_stray_quote_swallows_no_rows(save, separator):
    texts = ['"never closed', "plain", '"Hi" she said', '5" tall', "last"]
    lines = ["user,text", *(f"ana,{text}" for text in texts)]
    assert [post.text for post in good_posts(save("\n".join(lines).replace(",", separator)))] == texts


def test_quotes_on_different_rows_of_unquoted_tsv_are_text(save):
    rows = good_posts(save('user\ttext\nana\t"from here\nbo\tplain\ncy\tto here"\n'))
    assert [post.text for post in rows] == ['"from here', "plain", 'to here"']


def test_quotes_escaped_as_spark_writes_them_are_understood(save):
    assert good_posts(save('user,text\nana,"say \\"hi\\", ok"\n'))[0].text == 'say "hi", ok'


def test_bytes_that_are_not_utf8_cost_only_the_rows_that_use_them(save):
    path = save("user,venue,lat,lon\nana,Café,1,2\nrené,Bar,1,2\n".encode("cp1252"))
    rows, bad = posts(path)
    assert [post.user for post in rows] == ["ana"]
    assert "--encoding" in bad[3]
    assert [post.user for post in good_posts(path, encoding="cp1252")] == ["ana", "rené"]


def test_rows_of_units_and_totals_are_not_posts(save):
    rows, bad = posts(save("user,lat,lon\n-,deg,deg\nana,1,2\nbo,3,4\nTotal,4,6\n"))
    assert ([post.user for post in rows], list(bad)) == (["ana", "bo"], [2, 5])


def test_rows_above_a_header_are_reported(save):
    rows, bad = posts(save("ana,1,2\nuser,lat,lon\nbo,3,4\n"))
    assert (len(rows), list(bad)) == (1, [1])


def test_a_file_without_a_header_needs_column_numbers_unless_it_is_laid_out_as_snap(save):
    path = save("ana,52.2,0.1\nbo,52.3,0.2\n")
    with pytest.raises(GeokinError, match="column numbers"):
        posts(path)
    assert good_posts(path, columns={"user": "1", "lat": "2", "lon": "3"})[0].place == (52.2, 0.1)


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n3 4\n",
        "% a comment\n 1   2\n3 4 \n",
        "sep=,\nOur friends,\n\n1,2\n# More,\n3,4\n",
        "node_1,node_2\n1,2\n3,4\n",
        "Target;Source\n2;1\n4;3\n",
        "user_id,friend_id\n1,2\n3,4\n",
        "user_id,follower_id\n2,1\n4,3\n",
    ],
)
def test_follows_keep_their_direction(save, text):
    assert follows(save(text)) == ([("1", "2"), ("3", "4")], {})


def test_the_first_follow_between_names_is_not_taken_for_a_header(save):
    assert follows(save("ana,bo\nbo,cy\n")) == ([("ana", "bo"), ("bo", "cy")], {})


@pytest.mark.parametrize("text", ["idol,fan\n1,2\n", "1,2,5\n3,4,6\n", "user,pal\nana,bo\n"])
def test_follows_whose_direction_is_not_told_are_refused(save, text):
    with pytest.raises(GeokinError, match="--columns"):
        follows(save(text))


def test_a_record_without_end_is_refused(save, monkeypatch):
    monkeypatch.setattr(source, "MAX_RECORD", 1000)
    with pytest.raises(GeokinError, match=":3: this record is longer"):
        posts(save("user,text\nana,hi\nbo," + "x" * 5000))
