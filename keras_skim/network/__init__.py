"""HTTP clients: for the server of `keras-skim serve`, and for an LLM's chat API."""
