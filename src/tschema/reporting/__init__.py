"""Documents a schema. `build` gathers one Document; `html`, `markdown` and `Document.to_json` only present it."""
