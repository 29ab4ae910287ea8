"""What an expression or a query means and mentions, however it is spelled."""
