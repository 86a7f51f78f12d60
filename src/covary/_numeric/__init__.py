"""The JIT policy, the thread pool, linear algebra, p-values and intervals."""
