"""Commands that run the pipeline, and look after the device that it runs on."""
