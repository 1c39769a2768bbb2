"""Files of the kinds that people have: each gives its ratings, or names the option it needs."""

import pytest

from importing.reader_tools import ratings, read, refusal, seconds
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.rows import LayoutError
from tastesim.importing.sources import first_rows

THREE = [("Sam", "Phoenix", 5), ("Sam", "Netral", 3), ("Siti", "Phoenix", 1)]
BODY = "Sam,Phoenix,5\nSam,Netral,3\nSiti,Phoenix,1\n"
GRID = "Sam,5,3\nSiti,1,\n"
AT = "2024-03-09 18:02:11"

SAME = {
    "no header": BODY,
    "other words": "Reviewer ID,Band name,Stars (1-5)\n" + BODY,
    "another language": "Nama,Judul,Nilai\n" + BODY,
    "unknown item word": "user,cheese,rating\n" + BODY,
    "unknown rating word": "Name,Band,How good?\n" + BODY,
    "name is the item": "user,name,rating\n" + BODY,
    "titles": "Our club, spring\nExported:,2024-01-01\n\nuser,item,rating\n" + BODY,
    "title, no header": "Our club\n\n" + BODY,
    "comments": "# made by a script, twice\n# user,item,rating\n" + BODY + "# end\n",
    "sep line": "sep=|\nuser|item|rating\n" + BODY.replace(",", "|"),
    "total": "user,item,rating\n" + BODY + "Total,,9\n",
    "joined files": "user,item,rating\nSam,Phoenix,5\nuser,item,rating\n" + BODY[14:],
    "aligned": "user  item     rating\nSam   Phoenix  5\nSam   Netral   3 \n Siti Phoenix  1\n",
    "markdown": "| user | item | rating |\n|---|---|---|\n| Sam | Phoenix | 5 |\n"
    "| Sam | Netral | 3 |\n| Siti | Phoenix | 1 |\n",
    "pandas index": ",user,item,rating\n0,Sam,Phoenix,5\n1,Sam,Netral,3\n2,Siti,Phoenix,1\n",
    "row numbers": "1,Sam,Phoenix,5\n2,Sam,Netral,3\n3,Siti,Phoenix,1\n",
    "R": '"user" "item" "rating"\n"1" "Sam" "Phoenix" 5\n"2" "Sam" "Netral" 3\n'
    '"3" "Siti" "Phoenix" 1\n',
    "unrated first": "Sam,Muse,N/A\n" + BODY + "Siti,Muse,NULL\nSiti,Netral,\n",
    "worded": "user,item,rating\nSam,Phoenix,★★★★★\nSam,Netral,3/5\nSiti,Phoenix,Awful (1)\n",
    "grid": "Name,Phoenix,Netral\n" + GRID,
    "grid, title": "Spring meeting,,\n,,\n,Phoenix,Netral\n" + GRID,
    "grid, groups": ",Rock,\nName,Phoenix,Netral\n" + GRID,
    "grid, short rows": "Name,Phoenix,Netral\nSam,5,3\nSiti,1\n",
    "grid, two-part corner": "Band \\ Person,Sam,Siti\nPhoenix,5,1\nNetral,3,\n",
    "grid, labels": "Title,Year,Genre,Sam,Siti,Avg\nPhoenix,1999,Pop,5,1,3\n"
    "Netral,1991,Rock,3,,3\n",
    "grid, margins": "Name,Phoenix,Netral\n" + GRID + "Average,3,3\nMax,5,3\n",
    "grid, label last": "Phoenix,Netral,Name\n5,3,Sam\n1,,Siti\n",
    "grid, scale hints": "Name,Phoenix (1-5),Netral (1-5)\n" + GRID,
    "grid, suffixes": "name,Phoenix_rating,Netral_rating\n" + GRID,
    "grid, worded margins": "Name,Phoenix,Netral,Avg. of all\nSam,5,3,4\n"
    "Siti,1,,1\nBand total,6,3\n",
    "grid, two labels": "Artist,Title,Sam,Siti\nA,Phoenix,5,1\nB,Netral,3,\n",
    "Likert": "Name,Phoenix,Netral\nSam,5 - Top 10 for me,3 OK\nSiti,1 Hate them,Not seen\n",
    "pandas pivot": ",rating,rating\nitem,Phoenix,Netral\nuser,,\n" + GRID,
    "club log": "Date,Film,Picked by,Sam,Siti\n2024-01-05,Phoenix,Sam,5,1\n"
    "2024-02-05,Netral,Sam,3,\n",
    "Google Forms": "Timestamp,Email Address,What is your name?,How many gigs did you see?,"
    "How much do you like Phoenix?,How much do you like Netral?,Favourite band\n"
    f"{AT},s@example.com,Sam,2,5,3,Muse\n{AT},t@example.com,Siti,4,1,,Blur\n",
    "two grid questions": "Timestamp,Name,Rate these [Phoenix],Rate these [Netral],"
    f"How often do you listen? [Phoenix]\n{AT},Sam,5,3,2\n{AT},Siti,1,0 - Never heard of them,4\n",
    "form in German": "Zeitstempel,Name,Wie findest du Phoenix?,Wie findest du Netral?\n"
    "09.03.2024 18:02:11,Sam,5,3\n09.03.2024 18:05:00,Siti,1,\n",
    "form, one item a row": "Timestamp,Name,Band,How would you rate it?\n"
    + "".join(f"{AT},{line}\n" for line in BODY.split()),
    "Microsoft Forms": "ID,Start time,Completion time,Email,Name,Last modified time,Your name,"
    "Phoenix,Netral,How old are you?\n"
    "1,3/19/24 18:00:00,3/19/24 18:02:11,anonymous,,,Sam,5,3,9\n"
    "2,3/19/24 18:00:00,3/19/24 18:02:11,anonymous,,,Siti,1,,8\n",
    "SurveyMonkey": "Respondent ID,Collector ID,Start Date,End Date,IP Address,Email Address,"
    "First Name,Last Name,Custom Data 1,What is your name?,Please rate these bands,,Any siblings?\n"
    ",,,,,,,,,Open-Ended Response,Phoenix,Netral,Response\n"
    f"118001,42,{AT},{AT},,,,,,Sam,5,3,2\n118002,42,{AT},{AT},,,,,,Siti,1,,1\n",
    "Qualtrics": "StartDate,EndDate,Status,Progress,Duration (in seconds),Finished,ResponseId,"
    "RecipientFirstName,Q1,Q2_1,Q2_2\nStart Date,End Date,Response Type,Progress,"
    "Duration (in seconds),Finished,Response ID,Recipient First Name,Your name,"
    "How much do you like these bands? - Phoenix,How much do you like these bands? - Netral\n"
    + ",".join(['"{""ImportId"":""x""}"'] * 11)
    + f"\n{AT},{AT},0,100,9,1,R_1,,Sam,5,3\n{AT},{AT},0,100,7,1,R_2,,Siti,1,\n",
    "pandas without names": "0,1,2\n" + BODY,
    "R without names": '"","V1","V2","V3"\n1,Sam,Phoenix,5\n2,Sam,Netral,3\n3,Siti,Phoenix,1\n',
    "psql": "user | item | rating\n-----+------+---\n" + BODY.replace(",", " | ") + "(3 rows)\n",
    "helpful votes": "overall,vote,reviewerID,asin\n5,2,Sam,Phoenix\n3,,Sam,Netral\n"
    "1,7,Siti,Phoenix\n",
    "grid, counts": "Name,Phoenix,Netral,Bands rated\nSam,5,3,2\nSiti,1,,1\nClass mean,3,3,\n"
    "# rated,2,1,\nNo. of ratings,2,1,\n",
    "grid, ranks": "Name,Phoenix,Netral\n" + GRID + "Everyone,3,3\nRank,1,2\n",
    "grid, groupings": "Week,Band,Sam,Siti\n1,Phoenix,5,1\n2,Netral,3,\n",
    "grid, facts on top": ",Phoenix,Netral\nYear,1999,1991\nGenre,Pop,Rock\n" + GRID,
    "grid, legend beside": "Name,Phoenix,Netral,,Key\nSam,5,3,,1 = awful\nSiti,1,,,5 = great\n",
    "grid, legend below": "Name,Phoenix,Netral\n" + GRID + "Scale:,1 = awful,5 = great\n",
    "grid, remarks": "Name,Phoenix,Phoenix notes,Netral\nSam,5,wow,3\nSiti,1,2 stars,\n",
    "form, facts": "Timestamp,Name,Grade level,Age (years),Hours per week,Phoenix,Netral\n"
    f"{AT},Sam,4,9,2,5,3\n{AT},Siti,3,8,4,1,\n",
    "form, address as Username": "Timestamp,Username,Your name,Phoenix,Netral\n"
    f"{AT},s@example.com,Sam,5,3\n{AT},t@example.com,Siti,1,\n",
    "Microsoft Forms in German": "ID;Startzeit;E-Mail;Name;Wie heißt du?;Phoenix;Netral\n"
    f"1;{AT};anonymous;;Sam;5;3\n2;{AT};anonymous;;Siti;1;\n",
    "Amazon": "".join(
        f'{{"reviewerID": "{user}", "asin": "{item}", "reviewerName": "x", "helpful": [0, 0], '
        f'"overall": {rating}.0, "unixReviewTime": 1252800000, "reviewTime": "09 13, 2009"}}\n'
        for user, item, rating in THREE
    ),
}


@pytest.mark.parametrize("kind", SAME)
def test_each_kind_gives_the_same_ratings(kind):
    assert sorted(ratings(SAME[kind])) == sorted(THREE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "196\t242\t3\t881250949\n186\t302\t4\t891717742\n",
            [("196", "242", 3), ("186", "302", 4)],
        ),
        ("1,Dune (2021),4\n2,300: Rise,3\n", [("1", "Dune (2021)", 4), ("2", "300: Rise", 3)]),
        ("Name,Up,Time\nSam,4,2\n", [("Sam", "Up", 4), ("Sam", "Time", 2)]),
        ("1 1 2\n1 2 3.5\n", [("1", "1", 2), ("1", "2", 3.5)]),
        ("1,1,2\n2,1,3\n", [("1", "1", 2), ("2", "1", 3)]),
        ("userId,10,20\n1,4,\n2,,5\n", [("1", "10", 4), ("2", "20", 5)]),
        (",10,20\n1,4,\n2,,5\n", [("1", "10", 4), ("2", "20", 5)]),
        ("Name,Up,Day\nPrice,4,2\n", [("Price", "Up", 4), ("Price", "Day", 2)]),
        (",Phoenix\nSam,5\n", [("Sam", "Phoenix", 5)]),
        ("Name,311,Muse\nSam,4,2\n", [("Sam", "311", 4), ("Sam", "Muse", 2)]),
        ("Name,Beer,Wine\nSam,4,2\n", [("Sam", "Beer", 4), ("Sam", "Wine", 2)]),
        ("Film,Max,Mark\nUp,4,2\n", [("Max", "Up", 4), ("Mark", "Up", 2)]),
        ("Name,Up\nSam,4\nAl,3\n", [("Sam", "Up", 4), ("Al", "Up", 3)]),
        ("Sam;Crosby, Stills, Nash;4,5\n", [("Sam", "Crosby, Stills, Nash", 4.5)]),
        (
            '"User-ID";"ISBN";"Book-Rating"\n"2";"034545104X";"0"\n"2";"a \\"b\\"";"5"\n',
            [("2", "034545104X", 0), ("2", 'a "b"', 5)],
        ),
        (
            'Sam\t"Weird Al" Yankovic\t4\nSam\tAC\\DC\t3\n',
            [("Sam", '"Weird Al" Yankovic', 4), ("Sam", "AC\\DC", 3)],
        ),
        (
            f"Timestamp,First name,Last name,Rate [Up]\n{AT},Sam,Lee,4\n{AT},,,2\n",
            [("Sam Lee", "Up", 4), ("Response 2", "Up", 2)],
        ),
        (
            f"Timestamp,Favourite genre,The Who,The Cure\n{AT},Rock,4,2\n",
            [("Response 1", "The Who", 4), ("Response 1", "The Cure", 2)],
        ),
    ],
)
def test_names_are_kept(text, expected):
    assert ratings(text) == expected


@pytest.mark.parametrize(
    ("header", "item"),
    [
        ("How would you rate Alien: Covenant?", "Alien: Covenant"),
        ('3. Please rate the film "Up" (1-5)', "Up"),
        ("On a scale of 1-5, how much do you like The Who?", "The Who"),
        ("What did you think of Lost (2004-2010)?", "Lost (2004-2010)"),
        ("Rate these films [Alien [1979]]", "Alien [1979]"),
        ("Rate the bands: Phoenix", "Phoenix"),
        ("Rate Mission: Impossible", "Mission: Impossible"),
        ("Some Like It Hot", "Some Like It Hot"),
        ("How You Like That", "How You Like That"),
        ("Who Framed Roger Rabbit?", "Who Framed Roger Rabbit?"),
        ("Star Wars - A New Hope", "Star Wars - A New Hope"),
        ("Total Recall", "Total Recall"),
    ],
)
def test_the_item_in_a_header(header, item):
    cell = header.replace('"', '""')
    assert ratings(f'Timestamp,Name,"{cell}"\n{AT},Sam,4\n') == [("Sam", item, 4)]


@pytest.mark.parametrize(
    ("text", "flag", "options", "first"),
    [
        ("userID\tartistID\tweight\n2\t51\t13883\n", "--likes", {"likes": True}, ("2", "51", 1)),
        ("Sam,Phoenix\nSiti,Muse\n", "--likes", {"likes": True}, ("Sam", "Phoenix", 1)),
        ("Name,Up,It\nSam,,x\nAl,yes,no\n", "--likes", {"likes": True}, ("Sam", "It", 1)),
        ("Name,Up,It\nA,0,5\nB,0,0\n", "--missing 0", {"missing": ["0"]}, ("A", "It", 5)),
        ("Name,Up,It\nA,5,3-4\n", '"3-4"', {"skip_bad": True}, ("A", "Up", 5)),
        ("Name,Rate [Up],Rate [It]\nA,5,Eh\n", '"Eh"', {"missing": ["Eh"]}, ("A", "Up", 5)),
        ("Artist,Album,Al,Bo\nA,B,4,2\n", "--item-col", {"item_col": 2}, ("Al", "B", 4)),
        (
            "user,item,food_rating,service_rating\nA,B,1,2\n",
            "--rating-col",
            {"rating_col": 4},
            ("A", "B", 2),
        ),
        (
            "Name,Cafe,Taste,Service\nA,B,1,2\nA,C,1,2\n",
            "--rating-col",
            {"rating_col": "Taste"},
            ("A", "B", 1),
        ),
        ("Title,Rating\nUp,4\n", "--user", {"user": "Amy"}, ("Amy", "Up", 4)),
        ("Name,Year,Rating\nUp,2009,4\n", "--user", {"user": "Amy"}, ("Amy", "Up", 4)),
        ("Cheese,Al,Bo\nBrie,4,2\n", "--users-in", {"users_in": "columns"}, ("Al", "Brie", 4)),
        ("Up,It\n4,2\n3,1\n", "--users-in", {"users_in": "rows"}, ("Response 1", "Up", 4)),
        ("1,4,1001\n2,5,1002\n", "--rating-col", {"rating_col": 2}, ("1", "1001", 4)),
        (
            "user,item,food,service\nA,B,1,2\n",
            "--rating-col",
            {"rating_col": "Food"},
            ("A", "B", 1),
        ),
        ("user,artist,track,rating\nA,B,C,2\n", "--item-col", {"item_col": "3"}, ("A", "C", 2)),
        ("Name,Vek,Up,It\nA,31,4,2\n", "--ignore-col 2", {"ignore_cols": [2]}, ("A", "Up", 4)),
        ("Name,Up,It\nA,99,-9.5\nB,2,99\n", "--missing 99", {"missing": ["99"]}, ("A", "It", -9.5)),
        (
            "user,item,rating\nA,B,-1\nA,C,9\n",
            "--missing -1",
            {"missing": ["none"]},
            ("A", "B", -1),
        ),
        ("Name,Up,It\nA,Who?,2\nB,1,2\n", '--missing "Who?"', {"missing": "who?"}, ("A", "It", 2)),
        (
            "a,b,c\nSam,Up,4\nSam,It,2\n",
            "--user-col",
            {"user_col": "a", "item_col": "b"},
            ("Sam", "Up", 4),
        ),
        (
            "2,99,1.5,-3,99,99\n3,4.1,99,2,8,99\n",
            "--users-in",
            {"users_in": "rows", "ignore_cols": [1], "missing": [99]},
            ("Row 1", "Column 3", 1.5),
        ),
        (
            "user,item,rating,date\nA,B,1,1/2/2024\nA,B,2,2/1/2024\n",
            "--ignore-col 4",
            {"ignore_cols": ["date"]},
            ("A", "B", 1),
        ),
    ],
)
def test_an_unclear_file_names_the_option_that_reads_it(text, flag, options, first):
    assert flag in refusal(text)
    assert ratings(text, **options)[0] == first


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("Sam,Phoenix,4,5", "4 cell(s)"),
        ("Sam Phoenix,4", "2 cell(s)"),
        (",Phoenix,4", "user is empty"),
        ("Sam,Phoenix,3 or 4", '"3 or 4"'),
        ("Sam,Phoenix,nan", '"nan"'),
        ("Sam,Phoenix,1e999", '"1e999"'),
        ("Sam,Phoenix,1_0", '"1_0"'),
        ('Sam,Phoenix,"1,234"', "thousands"),
        ("Sam,Pho\0enix,4", "not text"),
    ],
)
@pytest.mark.parametrize("before", [3, 3_000])
def test_a_bad_row_is_named_by_its_line_or_skipped(row, words, before):
    text = 'user,item,rating\n"two\nlines",a,1\n\n' + "Al,Up,2\n" * before + row + "\nBo,It,3\n"
    message = refusal(text)
    assert f"ratings.csv, line {before + 5}" in message
    assert words in message
    rows, report = read(text, skip_bad=True)
    assert (len(rows), report.skipped) == (before + 2, 1)


def test_an_unclosed_quote_is_never_skipped():
    assert "line 3" in refusal('user,item,rating\nA,B,1\nA,"C,2\nA,D,3\n', skip_bad=True)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("user,item,rating\n" + BODY, {"users_in": "rows"}),
        ("user,item,rating\n" + BODY, {"user": "Amy"}),
        ("user,item,rating\n" + BODY, {"sheet": "One"}),
        ("user,item,rating\n" + BODY, {"time_col": "when"}),
        ("Name,Phoenix,Netral\n" + GRID, {"users_in": "rows", "user": "Amy"}),
        ("Name,Phoenix,Netral\n" + GRID, {"user": "Amy"}),
    ],
)
def test_an_option_that_does_not_fit_is_refused(text, options):
    assert "--" in refusal(text, **options)


def test_an_unclear_table_still_gives_its_columns_and_first_rows():
    text = "a,b,c\nSam,Up,4\nSam,It,2\n"
    with pytest.raises(LayoutError):
        read(text)
    top = first_rows(text.encode(), ReadOptions(), catalog=False)
    assert (top.columns, top.preview[0]) == (("a", "b", "c"), ("Sam", "Up", "4"))


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("movieId,title,genres", True),
        ("sku,name,price", True),
        ("title,tags,year", True),
        ("title,stars,genre", False),
        ("user,item,price", False),
        ("Title,Ann,Bo", False),
    ],
)
def test_a_catalogue_is_told_from_ratings_by_its_headers(header, expected):
    top = first_rows(f"{header}\nx,y,4\n".encode(), ReadOptions(), catalog=False)
    assert top.is_like_catalog == expected


def test_zero_counts_are_no_likes():
    assert ratings("user,item,plays\nA,B,0\nA,C,7\n", likes=True) == [("A", "C", 1)]


def test_two_rows_of_one_name_are_two_people_except_in_a_form():
    rows = ["Sam,4,1", "Al,3,1", "Sam,2,1"]
    assert ratings("\n".join(["Name,Up,It", *rows]))[-1][0] == "Sam (2)"
    form = "\n".join(["Timestamp,Name,Up,It", *(f"{AT},{row}" for row in rows)])
    assert ratings(form)[-1][0] == "Sam"


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-19 18:02:00",
        "2024-03-19T23:32:00+05:30",
        "2024-03-19 18:02:00 UTC",
        "2024/03/19 1:02:00 PM EST",
        "2024/03/20 1:02:00 AM GMT+7",
        "3/19/2024 18:02",
        "19/03/24 6:02 pm",
        "19.03.2024 18:02",
        "19 March 2024 18:02",
        "Mar 19, 2024 at 6:02 PM",
        "Tue Mar 19 11:02:00 -0700 2024",
        "1710871320",
        "1710871320000",
        "45370.7513888889",
    ],
)
def test_date_spellings(cell):
    rows, _ = read(f'user,item,rating,date\nA,B,1,"{cell}"\n')
    assert rows[0][3] == seconds(2024, 3, 19, 18, 2)


@pytest.mark.parametrize(
    "cell",
    ["2024-03-19T18:02:00.25Z", "3/19/2024 18:02:00.250", "1710871320.25", "1710871320250999"],
)
def test_a_time_keeps_its_milliseconds(cell):
    rows, _ = read(f"user,item,rating,date\nA,B,1,{cell}\n")
    assert rows[0][3] == seconds(2024, 3, 19, 18, 2) + 0.25


def test_day_and_month_are_told_apart_by_other_rows_or_not_at_all():
    text = "user,item,rating,date\nA,B,1,01/02/2024\n"
    rows, report = read(text)
    assert rows[0][3] is None
    assert "day and month" in report.left_out["date"]
    assert read(text + "A,C,1,13/02/2024\n")[0][0][3] == seconds(2024, 2, 1)
    assert "line 4" in refusal(text + "A,C,1,13/02/2024\nA,D,1,02/13/2024\n")


@pytest.mark.parametrize(
    ("header", "user"),
    [
        ("1. Name", "Sam"),
        ("Name2", "Sam"),
        ("Name or nickname", "Sam"),
        ("Discord username", "Sam"),
        ("What should we call you?", "Sam"),
        ("Teacher's name", "Response 1"),
        ("Name a band that you miss", "Response 1"),
        ("Name one wish", "Response 1"),
    ],
)
def test_a_form_finds_the_respondents_own_name(header, user):
    assert ratings(f"Timestamp,{header},Up,Heat\n{AT},Sam,4,2\n")[0] == (user, "Up", 4)


@pytest.mark.parametrize(
    ("last", "is_kept"), [("4.33 2 3", False), ("13 6 9", False), ("4.5 2 3", True)]
)
def test_a_computed_column_is_left_out_under_any_name(last, is_kept):
    rows = zip(["Up,5,4,4", "Heat,1,2,3", "Jaws,3,3,3"], last.split(), strict=True)
    text = "Film,Sam,Siti,Al,Club\n" + "".join(f"{row},{cell}\n" for row, cell in rows)
    assert any(user == "Club" for user, _, _ in ratings(text)) == is_kept


def test_pairs_of_columns_are_not_a_grid():
    text = f"Timestamp,Name,Film 1,Rating 1,Film 2,Rating 2\n{AT},Sam,Up,4,Heat,3\n"
    assert "--item-col 3 and --rating-col 4" in refusal(text)
    assert ratings(text, item_col="5", rating_col="6") == [("Sam", "Heat", 3)]


def test_a_second_table_is_not_read_under_the_first_header():
    text = "Name,Up,Heat\nSam,5,3\n\nName,Heat,Up\nSiti,2,1\n"
    assert "line 4: a second table" in refusal(text, skip_bad=True)


def test_a_matrix_market_size_is_no_rating():
    text = "%%MatrixMarket matrix coordinate real general\n% ours\n3 4 2\n1 1 4\n2 3 5\n"
    assert ratings(text) == [("1", "1", 4), ("2", "3", 5)]


def test_a_column_of_counts_does_not_hide_the_code_for_unrated():
    text = "".join(f"{n}{',-2.5' * n}{',99' * (16 - n)}\n" for n in (11, 12, 15))
    assert "--ignore-col 1" in refusal(text, users_in="rows")
    assert "--missing 99" in refusal(text, users_in="rows", ignore_cols=1)
    assert {row[2] for row in ratings(text, users_in="rows", ignore_cols=1, missing=99)} == {-2.5}


def test_doubts_about_a_long_table():
    assert "--missing 0" in refusal("user,item,rating\na,x,0\na,y,8\nb,x,0\nb,y,0\n")
    assert "one item" in read("user,title,year,rating\na,Dune,1984,2\nb,Dune,2021,5\n")[1].notes[0]


def test_a_name_in_two_responses_is_pointed_out():
    text = (
        "Timestamp,Name,Phoenix,Netral\n2024-03-09,Leo,5,\n2024-03-09,Ava,1,2\n2024-03-10,Leo,,3\n"
    )
    assert any('"Leo" answered in lines 2 and 4' in note for note in read(text)[1].notes)


def test_a_grid_whose_rows_all_end_early_is_read():
    assert ratings("Name,A,B,C,D\nSam,4,5\nSiti,1\n") == [
        ("Sam", "A", 4),
        ("Sam", "B", 5),
        ("Siti", "A", 1),
    ]
