"""Where schemas come from: files, directories, the bundle, and the configuration beside them."""
