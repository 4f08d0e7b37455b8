"""Read element files and station tables, as people save them."""
