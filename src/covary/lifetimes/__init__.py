"""Times that may not have ended: life tables, Kaplan-Meier curves and the log-rank test."""
