name: keras_skim_flutter
description: Runs a keras_skim model in a Flutter app, on tflite_flutter.
version: 0.6.0
publish_to: none

environment:
  sdk: ^3.3.0

dependencies:
  keras_skim:
    path: ..
  tflite_flutter: ">=0.11.0 <0.13.0"
