# From the repository's root: docker build -f deploy/Dockerfile -t streamd .
FROM python:3.12-slim

ENV NUMBA_CACHE_DIR=/var/cache/streamd \
    STREAMD_STATE_DIR=/var/lib/streamd \
    STREAMD_HTTP__LISTEN=0.0.0.0:9464

COPY pyproject.toml README.md LICENSE /src/
COPY streamd /src/streamd
ARG EXTRAS=avro,fast,otlp,s3
RUN pip install --no-cache-dir "/src[$EXTRAS]" \
    && useradd --uid 10001 --no-create-home streamd \
    && install -d -o streamd -g streamd "$NUMBA_CACHE_DIR" "$STREAMD_STATE_DIR"

USER 10001
COPY deploy/warm-up.sh /src/
RUN sh /src/warm-up.sh

WORKDIR /var/lib/streamd
VOLUME /var/lib/streamd
EXPOSE 9464
ENTRYPOINT ["streamd"]
CMD ["run"]
