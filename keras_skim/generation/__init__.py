"""Writing synthetic texts like the user's rows, with a local language model or a chat model."""
