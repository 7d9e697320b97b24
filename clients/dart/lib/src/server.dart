import 'dart:async';
import 'dart:convert';
import 'dart:io';

import 'answer.dart';
import 'breaker.dart';
import 'exchange.dart';
import 'model_info.dart';

final _address = RegExp(r'^https?://[^\s/\\?#@]+(/[^\s?#]*)?$', caseSensitive: false);
final _clock = Stopwatch()..start();

/// A running `keras-skim serve`.
final class Server {
  /// [deadline] is the longest that a text waits: by default two seconds, or 30 if the model's
  /// reader is an LLM. Pass a [client] of your own to pin a certificate.
  ///
  /// Throws an [ArgumentError] if the address, the token or the deadline cannot be right.
  Server(String address, {String token = '', Duration? deadline, HttpClient? client})
    : _url = _readUrl(address),
      _token = token.trim(),
      _deadline = deadline,
      _client = client ?? HttpClient() {
    if (_token.contains(RegExp('[^!-~]'))) {
      throw ArgumentError('A token takes only ASCII letters, digits and punctuation.');
    }
    if (deadline != null && deadline <= Duration.zero) {
      throw ArgumentError('The deadline must be above zero.');
    }
  }

  final Uri _url;
  final String _token;
  final Duration? _deadline;
  final HttpClient _client;
  final _breaker = Breaker(() => _clock.elapsedMilliseconds);
  var _stale = false;
  String? _failure;

  /// Whether its last answer came from another model than the device's.
  bool get stale => _stale;

  /// Why texts are falling back, or null while the server answers. It quotes no text.
  String? get failure => _failure;

  /// Returns the reader's answer to a text, or else [skimmed] as a fallback.
  Future<Answer> read(String text, ModelInfo model, Answer skimmed) async {
    final fallback = _asFallback(skimmed);
    final deadline = _deadline ?? model.deadline;
    final started = _breaker.attempt(deadline.inMilliseconds);
    if (started == null) return fallback;
    final question = {
      'texts': [text],
      'model_id': model.id,
      'labels': model.labels,
      'fallbacks': true,
    };
    final headers = {
      'Content-Type': 'application/json',
      if (_token != '') 'Authorization': 'Bearer $_token',
    };
    Reply? reply;
    try {
      reply = await post(_client, _url, headers, utf8.encode(jsonEncode(question)), deadline);
      if (const {401, 403, 409}.contains(reply.status)) {
        throw ServerRefusedException(reply.status, fallback);
      }
      if (reply.status != 200) throw HttpException('The server answered HTTP ${reply.status}.');
      final answer = _answer(reply.body, model, skimmed);
      _breaker.succeeded();
      _failure = answer == null ? "The server's reader gave no answer." : null;
      return answer ?? fallback;
    } on ServerRefusedException {
      _breaker.succeeded(); // It is up, and every call must show the mistake.
      rethrow;
    } on Exception catch (error) {
      _breaker.failed(started, 1000 * (reply?.retryAfterSeconds ?? 0));
      _failure = switch (error) {
        TimeoutException() => 'No answer within ${deadline.inMilliseconds} ms.',
        FormatException() => "The server's answer makes no sense.", // Its own words may quote it.
        HttpException(:final message) => message,
        _ => 'The server could not be reached. $error',
      };
      return fallback;
    }
  }

  /// Closes its connections, once the requests under way have ended.
  void close() => _client.close();

  /// Checks a reply's every field. Returns null if the server's reader gave no answer.
  Answer? _answer(List<int> bytes, ModelInfo model, Answer skimmed) {
    final body = jsonDecode(utf8.decode(bytes));
    if (body case {'results': [final Map<String, Object?> result]}) {
      final labels = model.multilabel ? result['labels'] : [result['label']];
      if (labels is List<Object?> && labels.every(model.labels.contains)) {
        final answer = Answer(
          labels: [...labels.cast<String>()],
          confidence: _share(result['confidence']),
          familiarity: result['familiarity'] == null ? null : _share(result['familiarity']),
          gate: skimmed.gate,
          escalate: true,
          source: Source.reader,
        );
        _stale = body['stale'] == true;
        return result['fallback'] == true ? null : answer;
      }
    }
    throw const FormatException();
  }
}

Uri _readUrl(String address) {
  final url = Uri.tryParse('${address.replaceFirst(RegExp(r'/+$'), '')}/v1/read');
  if (url != null && url.host != '' && _address.hasMatch(address)) return url;
  throw ArgumentError(
    "The server's address must look like https://example.com, with no password or query in it.",
  );
}

double _share(Object? value) =>
    value is num && value >= 0 && value <= 1 ? value.toDouble() : throw const FormatException();

Answer _asFallback(Answer skimmed) => Answer(
  labels: skimmed.labels,
  confidence: skimmed.confidence,
  familiarity: skimmed.familiarity,
  gate: skimmed.gate,
  escalate: skimmed.escalate,
  source: Source.fallback,
);
