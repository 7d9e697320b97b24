name: tflite_flutter
description: A stand-in for the part of tflite_flutter that the adapter uses, which needs no Flutter.
publish_to: none

environment:
  sdk: ^3.3.0
