"""Reading lines of text that are made of known glyphs."""
