"""The interface that each backend implements, and the code that backends share."""
