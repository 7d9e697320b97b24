import 'dart:convert';

const _formatVersion = 2;
const _defaultSeconds = 2;

/// What `skim.json` says of the skim file beside it.
final class ModelInfo {
  ModelInfo._(Map<String, Object?> json)
    : id = json['model_id'] as String,
      labels = List<String>.unmodifiable(json['labels'] as List<Object?>),
      multilabel = json['multilabel'] as bool,
      unknown = json['unknown'] as String?,
      deadline = const Duration(seconds: 1) * (json['deadline'] as num? ?? _defaultSeconds);

  /// Reads the text of `skim.json`, or throws a [FormatException].
  factory ModelInfo.parse(String text) {
    try {
      final json = jsonDecode(text) as Map<String, Object?>;
      if (json['format_version'] case final int version when version > _formatVersion) {
        throw FormatException('This model has format version $version. Upgrade the client.');
      }
      return ModelInfo._(json);
    } on TypeError {
      throw const FormatException('This is not a skim.json. Copy the one beside skim.tflite.');
    }
  }

  final String id;

  /// The labels, in the order of the scores.
  final List<String> labels;

  /// Whether a text may get several labels, or none.
  final bool multilabel;

  /// The label that an unfamiliar text gets, if there is one.
  final String? unknown;

  /// How long to wait for this model's server, which is longer if its reader is an LLM.
  final Duration deadline;
}
