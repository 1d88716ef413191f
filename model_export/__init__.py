"""Data to model file: data sets, networks, training, evaluation, export and native builds."""
