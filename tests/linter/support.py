from tschema.syntax.splitter import split


def run(database, text):
    """Runs a script on one connection."""
    database.execute(*(statement.sql for statement in split(text, database.backend, "script")))
