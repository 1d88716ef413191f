"""CSV and its relatives, whatever their separator and decimal mark."""
