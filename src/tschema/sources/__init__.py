"""Where schemas come from: files, directories, bundled names and live databases."""
