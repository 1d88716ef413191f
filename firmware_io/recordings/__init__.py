"""Files of motion: Sealegs's own recordings, raw serial captures and tables."""
