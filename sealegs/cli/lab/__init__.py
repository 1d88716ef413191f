"""Commands that simulate, measure and analyse."""
