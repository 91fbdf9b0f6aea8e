"""CSV and its relatives. pandas and its Arrow engine read the cells; the layout, the cuts and the checks are here."""
