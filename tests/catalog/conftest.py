import pytest
from click.testing import CliRunner

from tastesim.cli import cli

FILMS = {
    "1": "Matrix, The (1999)",
    "2": "Star Wars: Episode IV - A New Hope (1977)",
    "3": "Star Wars: Episode V - The Empire Strikes Back (1980)",
    "4": "City of God (Cidade de Deus) (2002)",
    "5": "400 Blows, The (Les quatre cents coups) (1959)",
    "6": "Schindler's List (1993)",
    "7": "WALL·E (2008)",
    "8": "Misérables, Les (2012)",
    "9": "Misérables, Les (1998)",
    "10": "Seven (a.k.a. Se7en) (1995)",
    "11": "Thelma & Louise (1991)",
    "12": "Old Boy (2003)",
    "13": "300 (2007)",
    "14": "Psycho (1960)",
    "15": "Psycho (1998)",
    "16": "Dune (1984)",
    "17": "Toy Story 3 (2010)",
    "18": "Her (2013)",
    "19": "Godfather, The (1972)",
    "20": "Forrest Gump (1994)",
    "21": "1917",
    "22": "Kill Bill (2003)",
    "23": "Gift, The (2015)",
    "24": "Frozen (2013)",
    "25": "Hard (1988)",
    "26": "20,000 Leagues Under the Sea (1954)",
    "27": "Shawshank Redemption, The (1994)",
    "28": "Nymphomaniac: Volume II (2013)",
    "29": "Postman, The (Postino, Il) (1994)",
    "300": "Shanghai Triad (1995)",
}


@pytest.fixture
def films(db):
    """A catalogue with numeric ids, in which The Godfather is the most rated."""
    catalog = [{"item": name, "title": title} for name, title in FILMS.items()]
    db.import_ratings([("Sam", "19", 5), ("Amy", "19", 4), ("Sam", "21", 2)], catalog=catalog)
    return db


@pytest.fixture
def typed(place):
    """Runs a command in this process. The result has the `exception`, if it raised one."""
    return lambda *arguments: CliRunner().invoke(cli, [*arguments, "--db", place])


@pytest.fixture
def rated():
    def read(db):
        rows = db.sql("SELECT user_name, item_name, rating FROM named_ratings")
        return {(user, item): rating for user, item, rating in rows}

    return read
