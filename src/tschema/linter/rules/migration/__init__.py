"""Migration safety. Each rule judges one statement against the schema just before it."""

#: The schema that most of the examples start from.
PEOPLE = "CREATE TABLE people (id bigint PRIMARY KEY, name varchar(40), age integer NOT NULL DEFAULT 0);"
