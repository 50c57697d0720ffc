# UNTESTED: this has never been built, since Calve's tests run where there is no container engine.
# From the project's root:
#     docker build --file packaging/docker/Dockerfile --tag calve .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
COPY . /src
RUN /src/scripts/package && /src/scripts/install-sql /opt/calve/duckdb

FROM debian:12-slim
RUN --mount=from=build,source=/src/build,target=/build \
    apt-get update \
    && apt-get install -y --no-install-recommends /build/calve_*.deb ca-certificates libpq5 librdkafka1 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o calve -g calve -m 700 /var/lib/calve
COPY --from=build /opt/calve /opt/calve

# Beyond loopback the server wants CALVE_TLS_CERT and CALVE_TLS_KEY, or else CALVE_INSECURE=true.
ENV CALVE_DATA=/var/lib/calve CALVE_DUCKDB=/opt/calve/duckdb CALVE_LISTEN=0.0.0.0:4566
USER calve
VOLUME /var/lib/calve
EXPOSE 4566
ENTRYPOINT ["calve"]
CMD ["serve"]
