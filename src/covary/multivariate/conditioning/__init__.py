"""The rank, condition number and near dependencies of a matrix."""
