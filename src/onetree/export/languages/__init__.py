"""Programming languages: a shared writer, and a syntax table and a frame for each."""
