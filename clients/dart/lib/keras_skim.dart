/// Answers easy texts on the device, and escalates the hard ones to `keras-skim serve`.
library;

export 'src/answer.dart';
export 'src/cascade.dart';
export 'src/model_info.dart';
export 'src/server.dart';
