"""The compiler: a study becomes a graph of content-addressed steps."""
