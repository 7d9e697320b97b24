import 'dart:convert';
import 'dart:io';

import 'package:checks/litert.dart';
import 'package:checks/support.dart';
import 'package:keras_skim/src/breaker.dart';
import 'package:keras_skim_flutter/keras_skim_flutter.dart';
import 'package:tflite_flutter/tflite_flutter.dart' as tflite;

const sst = 'export/sst',
    unknown = 'export/examples/unknown',
    multilabel = 'export/examples/multilabel';
const conformanceFiles = {
  sst: 'export/conformance.json',
  unknown: '$unknown/conformance.json',
  multilabel: '$multilabel/conformance.json',
};
const token = 'a-token-for-tests';

/// Prints Python's results for a model, on the conformance texts and on everyday ones.
const expectedProgram = '''
import dataclasses, json, sys, keras_skim
from keras_skim.data.sources import STARTER, load
texts = [case["text"] for case in json.load(open("export/conformance.json"))["cases"]]
texts += ["I was charged twice, and the app is slow.", *load(STARTER).train.texts[::40]]
results = keras_skim.Cascade.load(sys.argv[1]).predict(texts)
print(json.dumps([{"text": t, **dataclasses.asdict(r)} for t, r in zip(texts, results)]))
''';

String read(String path) => File(path).readAsStringSync();

Cascade onLiteRt(String folder, [Server? server]) =>
    Cascade(LiteRt('$folder/skim.tflite'), read('$folder/skim.json'), server: server);

Future<Cascade> onTflite(String folder) async =>
    Cascade(await TfliteRuntime.fromAsset('$folder/skim.tflite'), read('$folder/skim.json'));

Future<(Process, String)> serve(String folder) =>
    start(['-m', 'keras_skim.serve', folder, '--port', '0', '--cache', '0'], token: token);

/// Each argument is one more model folder, to compare on the two runtimes.
Future<void> main(List<String> folders) async {
  final runtimes = {
    'LiteRT': (String f) async => onLiteRt(f),
    'TFLite ${tflite.version}': onTflite
  };
  for (final MapEntry(key: runtime, value: open) in runtimes.entries) {
    await test('the conformance cases on $runtime', () async {
      for (final MapEntry(key: folder, value: file) in conformanceFiles.entries) {
        conforms(await open(folder), jsonDecode(read(file)) as Json);
      }
    });
  }
  for (final folder in folders) {
    await test('$folder answers alike on both runtimes', () async {
      final (newer, older) = (onLiteRt(folder), await onTflite(folder));
      for (final example in objects((jsonDecode(read(conformanceFiles[sst]!)) as Json)['cases'])) {
        final text = example['text'] as String;
        expect(older.skim(text).$2, newer.skim(text).$2, example['name'], 1e-3);
      }
    });
  }
  for (final folder in [sst, multilabel]) {
    await test("$folder gets Python's answers, and sends only the hard texts",
        () => matchesPython(folder));
  }
  await test('each behaviour of a server has its outcome', behaviours);
  await test('with no server, hard texts are answered and marked', () async {
    final answers = await Future.wait([easy, hard].map(onLiteRt(sst).classify));
    expect([for (final a in answers) (a.source, a.escalate)],
        [(Source.skim, false), (Source.skim, true)]);
  });
  await test('the pause doubles up to a limit, and one call tries again', () async {
    var now = 0;
    final (breaker, tries) = (Breaker(() => now), <int>[]);
    for (; now < 100000; now += 1000) {
      if (breaker.attempt(2000) case final started?) {
        if (now > 0) expect(breaker.attempt(2000), null);
        breaker.failed(started, 0);
        tries.add(now ~/ 1000);
      }
    }
    expect(tries, [0, 1, 3, 7, 15, 31, 61, 91]);
  });
  await test('mistakes in the set-up are errors', () async {
    for (final address in [
      '',
      '/',
      'localhost:8000',
      'ftp://localhost',
      'http://me:secret@localhost'
    ]) {
      await thrown<ArgumentError>(() => Server(address));
    }
    await thrown<ArgumentError>(() => Server('http://localhost', token: '“pasted”'));
    final newer = read('$sst/skim.json').replaceFirst('"labels"', '"format_version": 99, "labels"');
    for (final json in [read('$multilabel/skim.json'), newer, '[]', '<html>']) {
      await thrown<FormatException>(() => Cascade(LiteRt('$sst/skim.tflite'), json));
    }
    await thrown<StateError>(() => (onLiteRt(sst)..close()).classify(easy));
  });
  exit(exitCode); // A test that failed may have left connections open.
}

void conforms(Cascade cascade, Json conformance) {
  for (final example in objects(conformance['cases'])) {
    final (a, scores) = cascade.skim(example['text'] as String);
    expect(
      [a.label, a.labels, a.escalate ? 1 : 0, a.gate, a.familiarity, scores],
      [
        for (final name in ['label', 'labels', 'escalate', 'gate', 'familiarity', 'scores'])
          example[name]
      ],
      example['name'],
      conformance['tolerance'] as double,
    );
  }
  cascade.close();
}

Future<void> matchesPython(String folder) async {
  final (process, address) = await serve(folder);
  final expected = objects(jsonDecode(python(['-c', expectedProgram, folder])));
  final cascade = onLiteRt(folder, Server(address, token: token, deadline: patient));
  for (final result in expected) {
    final text = result['text'] as String;
    expect(fields(await cascade.classify(text)), fieldsOfJson(result), text, 1e-3);
  }
  final escalated = [...expected.where((result) => result['source'] == 'reader')];
  final metrics = await get('$address/metrics', token: token);
  expect(metrics.contains('keras_skim_batch_texts_sum ${escalated.length}.0'), true, metrics);

  final text = escalated.first['text'] as String;
  final stranger = onLiteRt(folder, Server(address, token: 'wrong', deadline: patient));
  expect((await thrown<ServerRefusedException>(() => stranger.classify(text))).status, 401);
  process.kill();
  await process.exitCode;
  expect((await cascade.classify(text)).source, Source.fallback);
}

Future<void> behaviours() async {
  final (_, address) = await start(['tests/behaviours.py']);
  final cascade = onLiteRt(sst);
  final fallback = [...fields(cascade.skim(hard).$1)..removeLast(), 'fallback'];
  for (final (number, behaviour)
      in objects(jsonDecode(read('export/server_behaviours.json'))).indexed) {
    final (name, result, refused) =
        (behaviour['name'], behaviour['result'] as Json?, behaviour['refused'] == true);
    final deadline = behaviour['fault'] == null ? patient : const Duration(milliseconds: 500);
    final server = cascade.server = Server('$address/$number', deadline: deadline);
    for (var call = 0; call < 3; call++) {
      final answer = refused
          ? (await thrown<ServerRefusedException>(() => cascade.classify(hard))).fallback
          : await cascade.classify(hard);
      expect(fields(answer), result == null ? fallback : fieldsOfJson(result), name);
    }
    // On a busy machine a call can run out of time before it arrives, or a pause can end.
    final calls = int.parse(await get('$address/$number/'));
    expect(calls < 3, behaviour['pauses'] == true, name);
    expect(server.stale, behaviour['stale'] == true, name);
    expect(server.failure != null, result == null && !refused, name);
    server.close();
  }
}
