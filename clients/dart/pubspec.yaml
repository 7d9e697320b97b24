name: keras_skim
description: Answers easy texts on the device, and escalates the hard ones to keras-skim serve.
version: 0.6.0
publish_to: none

environment:
  sdk: ^3.3.0
