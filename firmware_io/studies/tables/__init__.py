"""Label tables: from the cells of a sheet to scores, each with whose it is and when."""
