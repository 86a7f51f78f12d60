"""One module of races for each area. Each imports its peers inside its cases."""
