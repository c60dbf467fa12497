"""Reading a study's source, and digesting whatever in it decides the numbers."""
