/// Which model answered.
enum Source {
  skim,
  reader,

  /// The skim model, because the gate fired and the reader could not answer.
  fallback,
}

/// One text's answer.
final class Answer {
  const Answer({
    required this.labels,
    required this.confidence,
    required this.familiarity,
    required this.gate,
    required this.escalate,
    required this.source,
  });

  /// The chosen labels, likeliest first. Only a multi-label model gives several, or none.
  final List<String> labels;

  /// The first of [labels], or an empty string if there is none.
  String get label => labels.firstOrNull ?? '';

  /// The score of [label].
  final double confidence;

  /// From 0 to 1. Under 0.5 the text is unlike the training texts. An old server gives null.
  final double? familiarity;

  /// How hard the text looks, from 0 to 1.
  final double gate;

  /// Whether the text is hard enough to escalate, even if there was no server to ask.
  final bool escalate;

  final Source source;

  @override
  String toString() => 'Answer($labels, $confidence, ${source.name})';
}

/// A mistake that waiting will not mend: a wrong token, or a server whose model has other labels.
final class ServerRefusedException implements Exception {
  const ServerRefusedException(this.status, this.fallback);

  /// The HTTP status: 401 or 403 for the token, and 409 for the labels.
  final int status;

  /// The skim model's answer, for an app that carries on.
  final Answer fallback;

  @override
  String toString() => status == 409
      ? "The server's model has other labels than the device's."
      : 'The server refused the token (HTTP $status).';
}
