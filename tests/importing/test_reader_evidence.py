"""The values decide a layout. Where they cannot, following the hint gives the right result."""

import io
import random

import openpyxl
import polars as pl
import pytest

from importing.reader_tools import ratings, read, refusal, seconds, upload, zipped
from tastesim.errors import InputError
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.sources import open_ratings
from tastesim.messages import OptionTerm, Phrase, Placeholder

AT = "2024-03-19 18:02:11"
PEOPLE = ["Ada", "Bo", "Cy", "Di", "Ed", "Flo"]
FILMS = ["Alder", "Birch", "Cedar", "Elm"]
STARS = [[4, 1, 5, 3], [2, 2, 4, 5], [5, 3, 1, 1], [3, 4, 4, 2], [1, 5, 2, 2], [4, 4, 3, 5]]
RATED = [(u, i, r) for u, row in zip(PEOPLE, STARS, strict=True) for i, r in zip(FILMS, row)]  # noqa: B905


def grid(header="{}", before=None, after=None, below="", corner="Name", cell=lambda r: r):
    """The ratings above as a grid, with perhaps one more column: (header, *cells)."""
    rows = [[corner, *map(header.format, FILMS)]]
    rows += [[name, *map(cell, row)] for name, row in zip(PEOPLE, STARS, strict=True)]
    for at, row in enumerate(rows):
        row[1:1] = [before[at]] if before else []
        row += [after[at]] if after else []
    return "".join(",".join(map(str, row)) + "\n" for row in rows) + below


def form(*arguments, **options):
    header, *rows = grid(*arguments, **options).splitlines(keepends=True)
    return f"Timestamp,{header}" + "".join(f"{AT},{row}" for row in rows)


def long(header, row):
    return header + "".join(
        row.format(u=u, i=i, r=r, n=n) + "\n" for n, (u, i, r) in enumerate(RATED)
    )


def terms(phrase):
    for part in phrase.parts:
        yield from terms(part) if isinstance(part, Phrase) else [part]


def hinted(source, options, choice=0):
    """The options that one alternative of the refusal's hint spells out."""
    with pytest.raises(InputError) as caught:
        read(source, **options)
    found = (t for t in terms(caught.value.hints[0].parts[choice]) if isinstance(t, OptionTerm))
    filled = {t.name: ["me" if isinstance(v, Placeholder) else v for v in t.values] for t in found}
    return options | {name: v[0] if len(v) == 1 else tuple(v) for name, v in filled.items()}


LIKE = (3, 1, 5, 2, 4, 4)
ITEMS_IN_DISGUISE = ["Country", "City", "Someone like you", "I miss you", "Category"]


@pytest.mark.parametrize("name", ITEMS_IN_DISGUISE)
@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("shape", [grid, form])
def test_a_column_of_ratings_is_kept_whatever_its_name(name, place, shape):
    own = [(user, name, rating) for user, rating in zip(PEOPLE, LIKE, strict=True)]
    assert sorted(ratings(shape(**{place: (name, *LIKE)}))) == sorted(RATED + own)


SAME = {
    "countries": grid(before=("Country", 31, 49, 44, 31, 1, 62)),
    "ages": form(before=("How old are you?", 14, 15, 15, 16, 14, 15)),
    "gender": grid(before=("Gender", 0, 1, 1, 0, 1, 0)),
    "coded gender": grid(after=("Sex (1=male 2=female)", 1, 2, 2, 1, 1, 2)),
    "a rounded average": grid(after=("Mean", 3, 3, 2, 3, 2, 4)),
    "a computed row": grid(below="Norm,8.4261,8.4261,8.426149,8.2462\n"),
    "two computed rows": grid(below="Club,3.17,3.17,3.17,3\nSpread,1.472,1.472,1.472,1.673\n"),
    "a computed column": grid(after=("L2", 7.141, 7, 6, 6.708, 5.831, 8.124)),
    "a name in Spanish": form(corner="Nombre del alumno"),
    "a student's name": form(corner="Student's name"),
    "a name in capitals": form(corner="STUDENT'S NAME"),
    "a pseudonym": form(corner="What was your pseudonym?"),
    "a time in any language": form().replace("Timestamp", "Aikaleima"),
    "brackets": grid(cell="[{}] fine".format, below="Gil,[N/A] I have not seen it,,,\n"),
    "words around the item": form("Please rate how much you like the taste of {}:"),
    "how often": form("Rate these [{}]", after=("How often do you go? [Cinema]", *LIKE)),
    "a watcher": long("film,watcher_name,stars\n", "{i},{u},{r}"),
    "a shelf is no kind": long("user,book,shelf,rating\n", "{u},{i},read,{r}"),
    "a shelf beside stars": long("user,book,status,stars\n", "{u},{i},read,{r}"),
    "a kind of item": long("user,item,kind,score\n", "{u},{i},Movie,{r}"),
    "events as items": long("user,event,rating\n", "{u},{i},{r}"),
    "ratings in a log": long("user,item,event,value\n", "{u},{i},rating,{r}"),
}


@pytest.mark.parametrize("kind", SAME)
def test_what_is_no_rating_is_left_out(kind):
    assert sorted(ratings(SAME[kind])) == sorted(RATED)


TURNED = ",Ada,Bo,Cy\nAlien,4,2,5\nThe Matrix,1,2,3\nJaws,5,4,1\nAvatar,3,5,1\n"
ASKS = {  # the file, the alternative to follow, and the first row then
    "a flag": (grid(before=("Member", 0, 1, 1, 0, 1, 0)), 0, RATED[0]),
    "an item named Mean": (grid(after=("Mean", *LIKE)), 1, RATED[0]),
    "a question or an item": (form("Rate [{}]", before=("Siblings", *LIKE)), 0, RATED[0]),
    "another scale": (form("Rate [{}]", before=("Vol [Fir]", 9, 7, 8, 6, 10, 9)), 0, RATED[0]),
    "a name in Finnish": (form(corner="Kuka olet?"), 0, RATED[0]),
    "a fact or an item": (grid(after=("Class", *LIKE)), 1, RATED[0]),
    "a question or a song": (grid(after=("Do you love me?", *LIKE)), 1, RATED[0]),
    "baskets with spaces": (
        "rye bread\nrye bread,green tea\nsour cream\ngreen tea\n",
        0,
        ("Basket 1", "rye bread", "purchase", 1),
    ),
    "a count": (grid(after=("Siblings", 0, 1, 6, 2, 7, 1)), 0, RATED[0]),
    "a last row": (grid(below="Points,31,12,44,27\n"), 0, RATED[0]),
    "ticks": (grid(cell=lambda r: int(r > 3)), 0, ("Ada", "Alder", 1)),
    "a ranking": ("Name,A,B,C\nAl,1,2,3\nBo,2,1,3\nCy,3,1,2\n", 0, ("Al", "A", 3)),
    "a long ranking": (
        "user,item,score\n"
        + "".join(f"{u},{i},{r}\n" for u in "ABC" for r, i in enumerate("xyz", 1)),
        0,
        ("A", "x", 3),
    ),
    "one is best": (grid("Rate (1 = best) [{}]"), 0, ("Ada", "Alder", 2)),
    "hours in a grid": (grid(cell=lambda r: 5**r / 10), 0, ("Ada", "Alder", "purchase", 62.5)),
    "plays": (long("user,song,play_count\n", "{u},{i},{r}"), 0, ("Ada", "Alder", "purchase", 4)),
    "hours": (long("user,game,Hours played\n", "{u},{i},{r}"), 0, ("Ada", "Alder", "purchase", 4)),
    "headerless counts": ("1,70,2730\n1,80,4\n2,70,120\n", 1, ("1", "70", "purchase", 2730)),
    "titles down the side": (TURNED, 1, ("Ada", "Alien", 4)),
    "titles under Name": (f"Name{TURNED}", 1, ("Ada", "Alien", 4)),
    "codes first": (long("", "SKU-{n},{u},{r}"), 0, ("Ada", "SKU-0", 4)),
    "addresses second": (long("", "{i},{u}@example.com,{r}"), 0, ("Ada@example.com", "Alder", 4)),
    "artists": (long("Name,Album,Rating\n", "{u},Album {n},{r}"), 0, ("me", "Album 0", 4)),
    "baskets": ("a,b,c\nb\nc,a\nd,b,a,c\n", 0, ("Basket 1", "a", "purchase", 1)),
    "kinds and ratings": (long("user,item,action,rating\n", "{u},{i},buy,{r}"), 0, RATED[0]),
}


@pytest.mark.parametrize("kind", ASKS)
def test_following_the_hint_gives_the_right_result(kind):
    text, choice, first = ASKS[kind]
    assert ratings(text, **hinted(text, {}, choice))[0] == first


@pytest.mark.parametrize(
    "text",
    [
        "objectname,objectid,rating,numplays,own\nAlder,68001,8.5,3,1\nBirch,173002,6,0,1\n",
        long("when,taster_handle,brew,aroma,palate\n", AT + ",{u},{i},{r},3"),
        long("ref,who_id,what_id,aroma,palate\n", "r{n},70{r}1,90{n}2,{r},3"),
    ],
)
def test_a_long_table_with_unknown_headers_is_no_grid(text):
    message = refusal(text)
    assert "-col" in message
    assert "--users-in" not in message


def test_a_number_beside_events_may_be_their_amount():
    text = "user,item,n\nA,x,900\n"
    assert ratings(text, **hinted(text, {"kind": "play"})) == [("A", "x", "play", 900)]


def test_an_answer_that_many_give_does_not_name_the_rows():
    text = "Pop,Jazz,Smoking\n4,2,never\n3,5,never\n1,1,daily\n2,4,never\n"
    assert ratings(text, users_in="rows")[0] == ("Response 1", "Pop", 4)


def test_several_raters_are_never_read_as_one_person():
    assert "already says who" in refusal(long("Name,Album,Rating\n", "{u},{i},{r}"), user="me")


def test_numbered_users_may_stand_in_the_last_column():
    assert ratings("Up,It,User\n4,2,11\n3,5,12\n")[0] == ("11", "Up", 4)


def test_a_log_with_no_rows_is_empty():
    assert ratings("user_id,item_id,event\n") == []


def test_a_cashier_is_not_taken_for_the_customer():
    text = long("Email,Employee,Product,Qty\n", "{u}@example.com,Gil,{i},{r}")
    assert "--user-col" in refusal(text, kind="purchase")


def test_a_row_named_like_a_margin_is_kept_among_the_others():
    text = "Song,Ada,Bo,Cy\nRed,4,2,5\nMean,1,5,2\nStyle,3,3,4\n"
    assert ("Bo", "Mean", 5) in ratings(text)


def test_a_column_that_was_left_out_can_be_kept():
    text = grid(before=("Year", *LIKE), after=("Notes", *"abcdef"))
    report = read(text)[1]
    assert report.roles == ("user", "left_out", *["item_ratings"] * 4, "left_out")
    assert report.keepable == (False, True, *[False] * 5)
    assert ratings(text, keep_cols=["Year"])[0] == ("Ada", "Year", 3)


def test_the_report_gives_each_column_its_role():
    report = read(f"Timestamp,First name,Last name,Rate [Up]\n{AT},Sam,Lee,4\n{AT},Al,Ng,n/a\n")[1]
    assert report.roles == ("time", "user", "user", "item_ratings")
    assert report.headings[-1] == "Up"
    assert report.unrated_words == ("n/a",)
    assert read(TURNED, users_in="columns")[1].roles == ("item", *["user_ratings"] * 3)


def test_a_blank_row_keeps_its_namesake_apart():
    assert ratings("Name,Up,It\nSam,,\nAl,3,1\nSam,2,4\n")[-1] == ("Sam (2)", "It", 4)


def test_answers_in_words():
    words = ["Awful", "No", "Meh", "Good", "Great"]
    for text in (
        form("Rate [{}]", after=("Siblings", *LIKE), cell=lambda r: words[r - 1]),
        grid(cell=lambda r: words[r - 1]),
        "user,item,rating\n" + "".join(f"{u},{i},{words[r - 1]}\n" for u, i, r in RATED),
    ):
        assert "--words" in refusal(text)
        assert ratings(text, words=words) == RATED
        assert '"Great"' in refusal(text, words=words[:-1])


def test_a_downward_scale_refuses_what_lies_outside():
    assert "line 2" in refusal("user,item,rating\nA,B,7\n", scale=(6, 1))


def test_kinds_are_found_by_their_values():
    rows = "7,tea,pv,1710871320\n7,tea,addtocart,1710871321\n8,jam,Buy,1710871322\n"
    kinds = [("7", "tea", "view", 1), ("7", "tea", "cart", 1), ("8", "jam", "purchase", 1)]
    assert ratings(rows) == ratings("visitor,item,what,timestamp\n" + rows) == kinds
    assert ratings("7,Alder,purchase,1.0,0\n7,Alder,play,273.0,0\n")[1][2:] == ("play", 273)
    assert ratings("user,item,event\nA,B,Share\n") == [("A", "B", "share", 1)]
    assert ratings([("A", "B", "view"), ("A", "C", "cart")])[1] == ("A", "C", "cart", 1)


def test_a_log_holds_ratings_amounts_and_refunds():
    text = "user,item,kind,amount\nA,x,rating,4\nA,y,view,\nA,y,cart,-2\nA,z,purchase,-1\n"
    assert ratings(text) == [
        ("A", "x", 4),
        ("A", "y", "view", 1),
        ("A", "y", "remove_from_cart", 2),
        ("A", "z", "refund", 1),
    ]
    for row in ("A,x,play,-1", "A,x,play,inf", "A,x,cart,(1)", "A,x,,1"):
        assert "line 6" in refusal(f"{text}{row}\n")
        assert len(ratings(f"{text}{row}\n", skip_bad=True)) == 4


def test_order_lines_give_titles_and_whole_ids():
    text = (
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID\n"
        f"1,85A,Lantern,6,{AT},2.55,17850.0\n2,71,Mug,1,{AT},3,\n3,71,Mug,2,{AT},3,12.0\n"
    )
    options = {"kind": "purchase", "item_col": "StockCode", "skip_bad": True}
    assert read(text, **options)[0][0] == (
        "17850",
        "85A",
        "purchase",
        6,
        seconds(2024, 3, 19, 18, 2, 11),
    )
    with open_ratings(upload(text), ReadOptions(**options)) as reading:
        list(reading.batches())
        assert reading.titles == {"85A": "Lantern", "71": "Mug"}
    assert ratings("user,item,rating\nA,2.0,4\nA,2.5,3\n")[0][1] == "2.0"
    assert ratings(",7.0,8.0\n550.0,4,5\n") == [("550", "7", 4), ("550", "8", 5)]


@pytest.mark.parametrize(
    "text",
    [
        "tea,jam\njam\n",
        "Size,Item 1,Item 2\n2,tea,jam\n1,jam,\n",
        'TransactionID,Items\nT1,"tea, jam"\nT2,jam\n',
    ],
)
def test_baskets(text):
    pairs = [row[:2] for row in ratings(text, baskets=True)]
    assert pairs == [("Basket 1", "tea"), ("Basket 1", "jam"), ("Basket 2", "jam")]


def test_letterboxd_watched_films_are_events():
    header = "Date,Name,Year,Letterboxd URI"
    rated = f"{header},Rating\n2024-01-05,Up,2009,a,4\n"
    download = zipped({"ratings.csv": rated, "watched.csv": f"{header}\n2024-01-06,It,2017,b\n"})
    assert ratings(download, user="Amy") == [
        ("Amy", "Up (2009)", 4),
        ("Amy", "It (2017)", "watch", 1),
    ]


def test_day_and_month_are_told_apart_by_rows_past_the_first():
    rows = "".join(f"u{n},tea,12/1/2010 8:26\n" for n in range(2_500))
    found, _ = read(f"user,item,date\n{rows}u,jam,12/13/2010 9:00\n", kind="purchase")
    assert (len(found), found[0][-1]) == (2_501, seconds(2010, 12, 1, 8, 26))


@pytest.mark.parametrize("cell", ["March 2024", "19 March", "2024/03/19 7"])
def test_no_part_of_a_date_is_made_up(cell):
    assert "line 2" in refusal(f"user,item,rating,date\nA,B,1,{cell}\n", time_col="date")


def test_parquet():
    frame = pl.DataFrame(RATED, ["user", "item", "rating"], orient="row").with_columns(
        pl.col("rating").cast(pl.Float32) + 0.1,
        time=pl.datetime(2024, 3, 19, 20, time_zone="Europe/Helsinki"),
    )
    frame.write_parquet(file := io.BytesIO())
    assert read(file.getvalue())[0] == [
        (u, i, r + 0.1, seconds(2024, 3, 19, 18)) for u, i, r in RATED
    ]
    assert "Cannot read" in refusal(file.getvalue()[:-20])


@pytest.mark.parametrize(
    ("start", "name"),
    [(b"<!DOCTYPE html>", "HTML"), (b"%PDF-1.4", "PDF"), (b"SQLite format 3\0", "--query")],
)
def test_a_format_that_is_not_read_is_named(start, name):
    assert name in refusal(start + random.Random(0).randbytes(100))


def test_a_formula_with_no_stored_value_is_not_unrated():
    def book(*rows):
        made = openpyxl.Workbook()
        for row in rows:
            made.active.append(row)
        made.save(file := io.BytesIO())
        return file.getvalue()

    message = refusal(book(["Name", "Up", "It"], ["Sam", 4, "=B2-1"], ["Al", 2, 3]))
    assert 'row 2, column 3 ("It"): This formula has no stored value' in message
    assert (
        len(ratings(book(["Name", "Up", "It", "Average"], ["Sam", 4, 2, "=AVERAGE(B2:C2)"]))) == 2
    )


def test_numbers_too_large_to_add_up():
    assert len(ratings("Name,Up,It\nA,-1e308,3\nB,-1e308,2\nC,-1e308,4\n")) == 6


@pytest.mark.parametrize(
    "title",
    ["Groceries March 2024\n", "Groceries\n\n", "Sales:,\n", "Shop\nMarch\nItem 1,Item 2\n"],
)
def test_a_title_above_baskets_is_no_basket(title):
    baskets = "tea,jam\njam\nrice,tea\n"
    assert ratings(title + baskets, baskets=True) == ratings(baskets, baskets=True)


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("item", ["tea", "whole milk"])
def test_a_first_basket_of_one_item_is_no_title(item, gap):
    text = gap.join([item, "tea,jam", "jam", "rice,tea"])
    assert ratings(text, baskets=True)[0][:2] == ("Basket 1", item)


@pytest.mark.parametrize("cells", ["5,5.1,3", "1.2,4.9,3"])
def test_a_last_row_off_the_steps_of_the_others_stops_the_import(cells):
    grid = "Name,A,B,C\nAnn,5,4,3\nBob,4,2,1\nCy,1,5,2\nDi,3,3,4\n"
    text = f"{grid}Index,{cells}\n"
    assert "--skip-bad" in refusal(text)
    assert ratings(text, skip_bad=True) == ratings(grid)
    assert len(ratings(text, scale=(1, 10))) == len(ratings(f"{grid}Ed,5,4.2,3\n")) == 15
