"""The command line: it parses options, calls one function of the API, and prints."""
