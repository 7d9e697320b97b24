# The tests of both packages. They need only the Dart SDK: run them with ../check.
name: checks
publish_to: none

environment:
  sdk: ^3.3.0

dependencies:
  keras_skim: {path: ..}
  keras_skim_flutter: {path: ../flutter}

dependency_overrides:
  tflite_flutter: {path: tflite_flutter}
