"""Pages, tables and words made from a saved folder. Nothing here draws."""
