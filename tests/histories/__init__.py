"""Random schema histories with rows, which `migrate` must end as the plain driver does. See docs/testing.md."""
