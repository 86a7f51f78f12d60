"""All that depends on a model's family. A new one is a subclass of `Glm` or `Family`, added to `registry`."""
