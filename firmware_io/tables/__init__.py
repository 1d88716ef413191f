"""Text tables: one reader for any logger's recording, and a writer of the plain table."""
