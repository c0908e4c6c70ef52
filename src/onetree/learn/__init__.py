"""Learning a tree from coded rows: arrays in, arrays out."""
