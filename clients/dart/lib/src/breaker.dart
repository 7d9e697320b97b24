import 'dart:math';

const _firstPause = 1000;
const _longestPause = 30000;

/// Leaves a failed server alone, so that it does not cost a timeout on every call. One call tries
/// again after a pause that doubles while failures last. Times are in milliseconds.
final class Breaker {
  Breaker(this._clock);

  final int Function() _clock;
  var _pause = 0, _failed = 0, _resume = 0;

  /// Returns the time if a call that lasts at most [millis] may go ahead, or else null.
  int? attempt(int millis) {
    final now = _clock();
    if (_pause > 0) {
      if (now < _resume) return null;
      _resume = now + min(millis, _longestPause);
    }
    return now;
  }

  void succeeded() => _pause = 0;

  /// Starts or lengthens the pause. Calls that fail together count once.
  void failed(int started, int retryAfter) {
    if (_pause > 0 && started <= _failed) return;
    _pause = max(2 * _pause, retryAfter).clamp(_firstPause, _longestPause);
    _failed = _clock();
    _resume = _failed + _pause;
  }
}
