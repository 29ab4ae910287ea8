"""One function for each command. From here down, code returns values and prints nothing."""
