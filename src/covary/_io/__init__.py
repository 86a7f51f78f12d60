"""Files: reading tables as people save them, and writing tables and documents whole or not at all."""
