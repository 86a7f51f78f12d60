"""One file for each kind of finding. Every Detector that a module here declares is run: there is no list."""
