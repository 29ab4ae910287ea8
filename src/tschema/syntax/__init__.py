"""Reading SQL and CQL text: tokens, statements, and the grammar that several dialects share."""
