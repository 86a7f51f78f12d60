"""All that depends on a model's family. A new one is a subclass of `base.Family`, added to `registry`."""
