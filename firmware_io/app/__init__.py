"""The app channel: msgpack messages from a VR app, over UDP or TCP."""
