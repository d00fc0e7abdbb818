"""The store: catalogs, the pictures that users gave, and what is derived from them."""
