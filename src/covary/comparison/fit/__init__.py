"""The differences, their parts and their errors. `estimation` takes the steps in order."""
