# The server, without TensorFlow. From the root of the repository:
#   docker build -f export/Dockerfile --build-arg MODEL=runs/reviews -t reviews .
#   docker run -e KERAS_SKIM_TOKEN -p 8000:8000 reviews
FROM python:3.12-slim
WORKDIR /app

COPY export/requirements.txt ./
RUN pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md LICENSE source/
COPY keras_skim source/keras_skim/
COPY clients/js/cascade.js clients/js/keras_skim.js clients/js/server.js source/clients/js/
RUN pip install --no-cache-dir --no-deps ./source

# Only these three files: the report quotes training texts.
ARG MODEL=export/sst
COPY ${MODEL}/model.json ${MODEL}/skim.tflite ${MODEL}/reader.tflite model/
RUN chmod -R a+rX model

USER 65534
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["keras-skim", "serve", "model", "--host", "0.0.0.0"]
