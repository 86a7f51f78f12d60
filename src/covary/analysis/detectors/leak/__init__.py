"""`leak`: columns that give the target away. One file for each way to find them."""
