"""From trials to curiosity, by the iFEP particle filter."""
