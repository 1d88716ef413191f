"""Each format of log, opened as rows of text so that one set of rules reads them all."""
