"""Where schemas come from: files, versioned directories, the bundle, and configuration."""
