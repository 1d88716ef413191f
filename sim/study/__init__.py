"""The offline iFEP study: simulator, decoders and the analyses of Li and Wang."""
