"""The networks that Sealegs trains. Each ends in one sigmoid: the probability of being sick."""

import keras
from keras import layers

from sealegs.base.constants import STREAM_STEPS
from sealegs.edge.model.features import Features

DROPOUT = 0.1


def paper_network(features: Features) -> keras.Model:
    """The published C-RNN, with its RNN running over the pooled steps."""
    return keras.Sequential(
        [
            _window(features),
            layers.Conv1D(128, 3, activation="relu"),
            layers.Dropout(DROPOUT),
            layers.Conv1D(128, 3, activation="relu"),
            layers.Dropout(DROPOUT),
            layers.MaxPooling1D(2),
            *_paper_ending(),
        ],
        name="paper",
    )


def rnn_network(features: Features) -> keras.Model:
    """The paper's plain RNN: the C-RNN without its convolutions."""
    return keras.Sequential([_window(features), *_paper_ending()], name="rnn")


def stream_network(features: Features) -> keras.Model:
    """A C-RNN whose every step depends on one second alone, so the device can keep old steps.

    For that, each convolution's stride equals its width, and together they span one second.
    """
    channels, rows = len(features.channels), round(features.rate_hz)
    second = keras.Input((STREAM_STEPS, rows, channels), name="second")
    amplitude = keras.Input((STREAM_STEPS, 2 * channels), name="amplitude")

    rhythm = layers.Reshape((STREAM_STEPS * rows, channels))(second)
    rhythm = layers.Conv1D(16, 6, strides=6, activation="relu")(rhythm)
    rhythm = layers.Dropout(DROPOUT)(rhythm)
    rhythm = layers.Conv1D(16, 10, strides=10, activation="relu")(rhythm)
    rhythm = layers.Dropout(DROPOUT)(rhythm)
    # The large epsilon keeps a channel that barely varies from magnifying its int8 rounding.
    level = layers.BatchNormalization(momentum=0.9, epsilon=0.01)(amplitude)
    steps = layers.Dense(32, activation="relu")(layers.Concatenate()([rhythm, level]))

    # A gated cell costs three times the operators. This one starts out as a running average.
    summary = layers.SimpleRNN(
        16,
        kernel_initializer=keras.initializers.VarianceScaling(0.05),
        recurrent_initializer=keras.initializers.Identity(0.9),
    )(steps)
    summary = layers.Dropout(DROPOUT)(layers.Dense(16, activation="relu")(summary))
    probability = layers.Dense(1, activation="sigmoid")(summary)
    return keras.Model([second, amplitude], probability, name="stream")


def _window(features: Features) -> keras.KerasTensor:
    return keras.Input((features.window_rows, len(features.channels)), name="window")


def _paper_ending() -> list[keras.Layer]:
    return [
        layers.SimpleRNN(64),
        layers.Dense(32, activation="elu"),
        layers.Dropout(DROPOUT),
        layers.Dense(1, activation="sigmoid"),
    ]
