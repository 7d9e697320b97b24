import 'dart:async';
import 'dart:io';
import 'dart:typed_data';

const _maxReplyBytes = 64 * 1024;

/// A response, read whole.
typedef Reply = ({int status, int retryAfterSeconds, Uint8List body});

/// Posts a body. The one deadline covers everything from the name lookup to the reply's last byte.
Future<Reply> post(
  HttpClient client,
  Uri url,
  Map<String, String> headers,
  List<int> body,
  Duration deadline,
) async {
  var over = false;
  HttpClientRequest? pending;
  StreamIterator<List<int>>? reading;

  Future<Reply> exchange() async {
    final request = pending = await client.postUrl(url);
    request.done.ignore(); // `close` gives the same error.
    if (over) request.abort();
    headers.forEach(request.headers.set);
    request
      ..followRedirects =
          false // A redirect would send the text to another place.
      ..contentLength = body.length
      ..add(body);
    final response = await request.close();
    final (chunks, bytes) = (reading = StreamIterator(response), BytesBuilder());
    while (await chunks.moveNext()) {
      bytes.add(chunks.current);
      if (bytes.length > _maxReplyBytes) {
        throw const HttpException("The server's answer is over $_maxReplyBytes bytes.");
      }
    }
    final seconds = int.tryParse(response.headers['retry-after']?.first ?? '') ?? 0;
    return (status: response.statusCode, retryAfterSeconds: seconds, body: bytes.takeBytes());
  }

  try {
    return await exchange().timeout(deadline);
  } finally {
    over = true;
    pending?.abort(); // Neither does anything to an exchange that has ended.
    reading?.cancel().ignore();
  }
}
