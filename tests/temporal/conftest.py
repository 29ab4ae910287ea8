import os

# The comparison with measured facts needs a folder that is not part of the repository.
collect_ignore = [] if os.environ.get("TSCHEMA_TEST_FACTS") else ["test_facts.py"]
