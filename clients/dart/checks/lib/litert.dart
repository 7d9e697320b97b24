import 'dart:ffi';
import 'dart:io';
import 'dart:typed_data';

import 'package:keras_skim/keras_skim.dart';
import 'package:tflite_flutter/tflite_flutter.dart' show callNative, copyToNative, nativeBytes;

import 'support.dart';

const _cpu = 1, _hostMemory = 1, _read = 0, _write = 1;

final _library = DynamicLibrary.open(
  '${python([
        '-c',
        'import ai_edge_litert; print(ai_edge_litert.__path__[0])'
      ]).trim()}/libLiteRt.so',
);
final _environment = _get('CreateEnvironment', [0, 0]);
final _result = copyToNative(Int64List(1));

void _call(String name, List<int> arguments) {
  final status = callNative(_library, 'LiteRt$name', arguments).toSigned(32);
  if (status != 0) throw StateError('LiteRt$name gave status $status.');
}

/// Calls a function whose last argument receives a handle or a size.
int _get(String name, List<int> arguments) {
  _call(name, [...arguments, _result]);
  return Pointer<Int64>.fromAddress(_result).value;
}

void _destroy(String kind, int handle) => callNative(_library, 'LiteRtDestroy$kind', [handle]);

/// A skim file on the C API of `libLiteRt.so`, from the Python package `ai-edge-litert` 2.4.
final class LiteRt implements SkimRuntime {
  LiteRt(String path) {
    final file = File(path).readAsBytesSync();
    _model = _get('CreateModelFromBuffer', [_environment, copyToNative(file), file.length]);
    final options = _get('CreateOptions', []);
    _call('SetOptionsHardwareAccelerators', [options, _cpu]);
    _compiled = _get('CreateCompiledModel', [_environment, _model, options]);
  }

  late final int _model, _compiled;

  @override
  List<ByteBuffer> run(Int32List codePoints) {
    final signature = _get('GetModelSignature', [_model, 0]);
    final shape = copyToNative(Int32List.fromList([codePoints.length]));
    _call('CompiledModelResizeInputTensorNonStrict', [_compiled, 0, 0, shape, 1]);
    final input =
        _buffer(_get('GetSignatureInputTensorByIndex', [signature, 0]), codePoints.length);
    _locked(input, _write, (memory) => memory.setAll(0, Uint8List.sublistView(codePoints)));
    final outputs = List.generate(
      _get('GetNumSignatureOutputs', [signature]),
      (index) => _buffer(_get('GetSignatureOutputTensorByIndex', [signature, index])),
    );
    final [sources, targets] = [
      [input],
      outputs
    ].map(Int64List.fromList).map(copyToNative).toList();
    _call('RunCompiledModel', [_compiled, 0, 1, sources, outputs.length, targets]);
    final copies = [
      for (final output in outputs) _locked(output, _read, Uint8List.fromList).buffer
    ];
    for (final buffer in [input, ...outputs]) {
      _destroy('TensorBuffer', buffer);
    }
    return copies;
  }

  @override
  void close() {
    _destroy('CompiledModel', _compiled);
    _destroy('Model', _model);
  }

  /// Makes a buffer for a vector. A tensor's type is integers: its element type, rank and sizes.
  int _buffer(int tensor, [int? length]) {
    final type = Pointer<Int32>.fromAddress(copyToNative(Int32List(64)));
    _call('GetRankedTensorType', [tensor, type.address]);
    type[2] = length ?? type[2];
    return _get(
        'CreateManagedTensorBuffer', [_environment, _hostMemory, type.address, 4 * type[2]]);
  }

  T _locked<T>(int buffer, int mode, T Function(Uint8List) action) {
    final size = _get('GetTensorBufferPackedSize', [buffer]);
    _call('LockTensorBuffer', [buffer, _result, mode]);
    final result = action(nativeBytes(Pointer<Int64>.fromAddress(_result).value, size));
    _call('UnlockTensorBuffer', [buffer]);
    return result;
  }
}
