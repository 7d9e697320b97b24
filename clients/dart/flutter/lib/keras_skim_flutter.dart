/// The keras_skim client, with a runtime for Flutter apps.
library;

import 'dart:typed_data';

import 'package:keras_skim/keras_skim.dart';
import 'package:tflite_flutter/tflite_flutter.dart';

export 'package:keras_skim/keras_skim.dart';

/// A skim file on tflite_flutter. It uses the CPU, since GPU delegates cannot run the tokenizer.
final class TfliteRuntime implements SkimRuntime {
  TfliteRuntime(this._interpreter);

  /// Opens one of the app's assets, such as `assets/skim.tflite`.
  static Future<TfliteRuntime> fromAsset(String name) async =>
      TfliteRuntime(await Interpreter.fromAsset(name));

  final Interpreter _interpreter;

  @override
  List<ByteBuffer> run(Int32List codePoints) {
    if (_interpreter.getInputTensor(0).shape.single != codePoints.length) {
      _interpreter
        ..resizeInputTensor(0, [codePoints.length])
        ..allocateTensors();
    }
    _interpreter.getInputTensor(0).data = Uint8List.sublistView(codePoints);
    _interpreter.invoke();
    // A tensor's data is a view of memory that the next run overwrites.
    return [
      for (final output in _interpreter.getOutputTensors()) Uint8List.fromList(output.data).buffer,
    ];
  }

  @override
  void close() => _interpreter.close();
}
