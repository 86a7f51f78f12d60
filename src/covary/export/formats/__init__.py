"""One module for each format. That of a file has `render`, from exhibits to its bytes."""
