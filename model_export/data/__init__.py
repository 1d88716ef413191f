"""From a folder of recordings and labels to labelled windows and folds."""
