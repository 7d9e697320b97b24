/// A stand-in with tflite_flutter's names and types. Like that package, it makes one call of
/// TensorFlow Lite's C API for each method. `TFLITE_LIBRARY` names the real native library.
library;

import 'dart:ffi';
import 'dart:io';
import 'dart:typed_data';

final _library = DynamicLibrary.open(Platform.environment['TFLITE_LIBRARY']!);

/// Calls a C function whose arguments and result are integers or pointers. On 64-bit systems
/// these all go in registers, so one signature fits them all.
int callNative(DynamicLibrary library, String name, List<int> arguments) {
  final [a, b, c, d, e, f, ...] = [...arguments, ...List.filled(6, 0)];
  return library.lookupFunction<IntPtr Function(IntPtr, IntPtr, IntPtr, IntPtr, IntPtr, IntPtr),
      int Function(int, int, int, int, int, int)>(name)(a, b, c, d, e, f);
}

/// Returns the address of a copy in native memory, which the tests never free.
int copyToNative(TypedData data) {
  final address = callNative(DynamicLibrary.process(), 'malloc', [data.lengthInBytes]);
  nativeBytes(address, data.lengthInBytes).setAll(0, Uint8List.sublistView(data));
  return address;
}

Uint8List nativeBytes(int address, int size) =>
    Pointer<Uint8>.fromAddress(address).asTypedList(size);

String nativeString(int address) => String.fromCharCodes(
      nativeBytes(address, callNative(DynamicLibrary.process(), 'strlen', [address])),
    );

String get version => nativeString(_call('Version', []));

int _call(String name, List<int> arguments) => callNative(_library, 'TfLite$name', arguments);

int _int32(String name, List<int> arguments) => _call(name, arguments).toSigned(32);

class Interpreter {
  Interpreter._(this._handle) {
    if (_handle == 0) throw ArgumentError('TensorFlow Lite $version cannot open this file.');
    allocateTensors();
  }

  static Future<Interpreter> fromAsset(String assetName) async {
    final file = await File(assetName).readAsBytes();
    final model = _call('ModelCreate', [copyToNative(file), file.length]);
    return Interpreter._(_call('InterpreterCreate', [model, 0]));
  }

  final int _handle;

  void allocateTensors() => _checked('AllocateTensors');

  void invoke() => _checked('Invoke');

  void resizeInputTensor(int tensorIndex, List<int> shape) => _checked(
      'ResizeInputTensor', [tensorIndex, copyToNative(Int32List.fromList(shape)), shape.length]);

  Tensor getInputTensor(int index) =>
      Tensor._(_call('InterpreterGetInputTensor', [_handle, index]));

  List<Tensor> getOutputTensors() => List.generate(
        _int32('InterpreterGetOutputTensorCount', [_handle]),
        (index) => Tensor._(_call('InterpreterGetOutputTensor', [_handle, index])),
      );

  void close() => _call('InterpreterDelete', [_handle]);

  void _checked(String name, [List<int> arguments = const []]) {
    if (_int32('Interpreter$name', [_handle, ...arguments]) != 0) throw StateError('$name failed.');
  }
}

class Tensor {
  Tensor._(this._handle);

  final int _handle;

  List<int> get shape => List.generate(
      _int32('TensorNumDims', [_handle]), (axis) => _int32('TensorDim', [_handle, axis]));

  Uint8List get data => _memory.asUnmodifiableView();

  set data(Uint8List bytes) {
    if (bytes.length != _memory.length) throw ArgumentError("The size is not the tensor's.");
    _memory.setAll(0, bytes);
  }

  Uint8List get _memory =>
      nativeBytes(_call('TensorData', [_handle]), _call('TensorByteSize', [_handle]));
}
