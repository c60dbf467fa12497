"""Tables: one model of a table, and the formats that it is written in."""
