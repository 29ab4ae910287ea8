from tschema.syntax.lexer import names_in


def columns_in(expression: str) -> set[str]:
    return {name.lower() for name in names_in(expression, "mysql")}
