import 'dart:typed_data';

import 'answer.dart';
import 'model_info.dart';
import 'server.dart';

const _maxCodePoints = 20000;
const _shortestInput = 256;

/// `skim.tflite` on some TFLite binding.
abstract interface class SkimRuntime {
  /// Runs the file with its one input resized to hold [codePoints], and returns a copy of each
  /// output, in order.
  List<ByteBuffer> run(Int32List codePoints);

  void close();
}

/// Skims every text on the device, and escalates those on which the gate fires.
final class Cascade {
  /// Takes over [runtime]. [skimJson] is the text of the `skim.json` beside its file.
  ///
  /// Throws a [FormatException] if the two are not of one model.
  Cascade(SkimRuntime runtime, String skimJson, {this.server})
    : _runtime = runtime,
      info = ModelInfo.parse(skimJson) {
    final outputs = _run('');
    if (outputs.length < (info.multilabel ? 5 : 4) ||
        outputs[1].asFloat32List().length != info.labels.length) {
      throw const FormatException('skim.tflite and skim.json are of different models.');
    }
  }

  final ModelInfo info;

  /// Where hard texts go. While it is null, no text leaves the device.
  Server? server;

  SkimRuntime? _runtime;

  /// Answers a text. If the server is down, slow, overloaded or makes no sense, that is the skim
  /// model's answer, marked [Source.fallback].
  ///
  /// Throws a [ServerRefusedException] for a mistake in the set-up, such as a wrong token.
  Future<Answer> classify(String text) async {
    final (answer, _) = skim(text);
    final server = this.server;
    if (server == null || !answer.escalate) return answer;
    return server.read(String.fromCharCodes(text.runes.take(_maxCodePoints)), info, answer);
  }

  /// Returns the skim model's own answer, and its score for each of [ModelInfo.labels].
  (Answer, List<double>) skim(String text) {
    final [gate, scoreBytes, escalate, familiarity, ...rest] = _run(text);
    final scores = scoreBytes.asFloat32List();
    final ranked = List.generate(scores.length, (id) => id)
      ..sort((a, b) => scores[a] == scores[b] ? a - b : scores[b].compareTo(scores[a]));
    final flags = info.multilabel ? rest.first.asInt32List() : null;
    final chosen = flags == null ? [ranked.first] : [...ranked.where((id) => flags[id] > 0)];
    final answer = Answer(
      labels: [for (final id in chosen) info.labels[id]],
      confidence: chosen.isEmpty ? 1 - scores[ranked.first] : scores[chosen.first],
      familiarity: familiarity.asFloat32List().first,
      gate: gate.asFloat32List().first,
      escalate: escalate.asInt32List().first > 0,
      source: Source.skim,
    );
    return (answer, scores);
  }

  /// Frees the model. The server stays open, since another cascade may share it.
  void close() {
    _runtime?.close();
    _runtime = null;
  }

  List<ByteBuffer> _run(String text) {
    final runtime = _runtime ?? (throw StateError('The cascade is closed.'));
    final points = text.runes.take(_maxCodePoints).toList();
    // Resizing takes longer than a sentence does, so texts are padded with zeros to a few lengths.
    final length = (1 << points.length.bitLength).clamp(_shortestInput, _maxCodePoints);
    return runtime.run(Int32List(length)..setAll(0, points));
  }
}
