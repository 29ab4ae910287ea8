"""Where MySQL keeps routines and triggers, and how code asks about the statement before it."""

import re

OF_THE_LAST_STATEMENT = re.compile(
    r"(?i)\b(?:row_count|found_rows)\s*\(|@@(?:session\.)?warning_count\b|\bGET\s+(?:CURRENT\s+)?DIAGNOSTICS\b"
)
PROGRAMS = """
    SELECT routine_name, routine_definition FROM information_schema.routines WHERE routine_schema = %s
    UNION ALL SELECT event_object_table, action_statement FROM information_schema.triggers WHERE trigger_schema = %s"""
