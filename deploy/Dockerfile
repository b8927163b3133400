# From the repository's root: docker build -f deploy/Dockerfile -t dlos:0.1.0 .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# For mirrors. They stay in this stage.
ARG PIP_INDEX_URL=https://pypi.org/simple
ARG HF_ENDPOINT=https://huggingface.co
COPY . /src
RUN python -m venv /opt/dlos/venv && /opt/dlos/venv/bin/pip install --no-cache-dir --only-binary :all: '/src[all]'
# As for `dlos models pull`.
ARG MODELS=all
RUN DLOS_MODELS__CACHE=/opt/dlos/models /opt/dlos/venv/bin/dlos models pull ${MODELS} && rm /opt/dlos/models/*.lock

FROM ${BASE}
RUN useradd --uid 10001 --user-group --home-dir /var/lib/dlos --no-create-home --shell /usr/sbin/nologin dlos \
    && install -d -o 10001 -g 0 -m 770 /var/lib/dlos
COPY --from=build /opt/dlos/models /opt/dlos/models
COPY --from=build /opt/dlos/venv /opt/dlos/venv
ENV PATH=/opt/dlos/venv/bin:$PATH \
    HOME=/var/lib/dlos \
    DLOS_DATA=/var/lib/dlos \
    DLOS_MODELS__CACHE=/opt/dlos/models \
    DLOS_OFFLINE=true \
    DLOS_GRPC=[::]:50051 \
    DLOS_HTTP=[::]:8080 \
    DLOS_MONITOR=[::]:9090 \
    DLOS_ACCESS__KEYS=required
# By number, so that Kubernetes can tell that it is not root. It writes only to /var/lib/dlos and /tmp.
USER 10001:10001
WORKDIR /var/lib/dlos
EXPOSE 50051 8080 9090
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-I", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9090); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["dlos"]
CMD ["serve"]
