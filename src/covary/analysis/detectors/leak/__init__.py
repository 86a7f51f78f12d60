"""`leak`: columns that give the target away by their structure. One file for each way to find them."""
