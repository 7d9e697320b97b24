/// A small test runner, since `package:test` is not part of the SDK, and the Python processes that
/// the tests talk to. The working directory is the repository's root.
library;

import 'dart:convert';
import 'dart:io';

import 'package:keras_skim/keras_skim.dart';

const easy = 'A dull, witless mess.';
const hard = 'Some of it works, and some of it does not.';

/// A deadline for a server that is expected to answer, which a busy machine does not reach.
const patient = Duration(minutes: 1);

typedef Json = Map<String, dynamic>;

final _python = Platform.environment['PYTHON'] ?? 'python3';
final _processes = <Process>[];

Future<void> test(String name, Future<void> Function() body) async {
  try {
    await body().timeout(const Duration(minutes: 3));
    print('passed: $name');
  } catch (error, trace) {
    print('FAILED: $name\n$error\n$trace');
    exitCode = 1;
  } finally {
    while (_processes.isNotEmpty) {
      _processes.removeLast().kill();
    }
  }
}

/// Compares values, and lists of them. Doubles may differ by [tolerance].
void expect(Object? actual, Object? expected, [Object? about, double tolerance = 1e-4]) {
  bool same(Object? a, Object? b) => switch ((a, b)) {
        (final num x, final num y) => (x - y).abs() <= tolerance,
        (final List<Object?> x, final List<Object?> y) =>
          x.length == y.length && x.indexed.every((item) => same(item.$2, y[item.$1])),
        _ => a == b,
      };
  if (!same(actual, expected)) throw StateError('${about ?? ''} gave $actual, not $expected');
}

Future<E> thrown<E extends Object>(Object? Function() action) async {
  try {
    await action();
  } on E catch (error) {
    return error;
  }
  throw StateError('No $E was thrown.');
}

/// An answer's fields, in the order that [fieldsOfJson] gives those of a Python result.
List<Object?> fields(Answer a) => [a.label, a.labels, a.confidence, a.familiarity, a.source.name];

List<Object?> fieldsOfJson(Json result) => [
      for (final name in ['label', 'labels', 'confidence', 'familiarity', 'source']) result[name],
    ];

List<Json> objects(Object? list) => (list as List<Object?>).cast<Json>();

/// Runs the Python in which keras_skim is installed, and returns what it prints.
String python(List<String> arguments) {
  final done = Process.runSync(_python, arguments);
  if (done.exitCode != 0) throw StateError('${done.stderr}');
  return done.stdout as String;
}

/// Starts a Python server for the rest of the test. Its first line ends with its address.
Future<(Process, String)> start(List<String> arguments, {String token = ''}) async {
  final process = await Process.start(_python, arguments, environment: {'KERAS_SKIM_TOKEN': token});
  _processes.add(process);
  process.stderr.listen(stderr.add);
  final line = await process.stdout.transform(utf8.decoder).transform(const LineSplitter()).first;
  return (process, line.split(' ').last);
}

Future<String> get(String url, {String token = ''}) async {
  final client = HttpClient();
  final request = await client.getUrl(Uri.parse(url));
  request.headers.set('Authorization', 'Bearer $token');
  return utf8.decodeStream(await request.close()).whenComplete(client.close);
}
