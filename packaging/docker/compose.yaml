# UNTESTED: this has never been run, since Calve's tests run where there is no container engine.
#
# Two nodes on ports 4566 and 4567, with PostgreSQL and SeaweedFS: a cluster to try, on one machine
# and without TLS. In this folder, with three secrets of your own:
#     export CALVE_ROOT_SECRET_ACCESS_KEY=... POSTGRES_PASSWORD=... STORE_SECRET=...
#     docker compose up --build
name: calve

x-node: &node
  build: {context: ../.., dockerfile: packaging/docker/Dockerfile}
  restart: unless-stopped
  environment:
    CALVE_INSECURE: "true"
    CALVE_META: postgres://calve@postgres/calve
    PGPASSWORD: ${POSTGRES_PASSWORD:?}
    CALVE_STORE: s3://calve/cluster
    CALVE_STORE_ENDPOINT: http://store:8333
    CALVE_STORE_ACCESS_KEY_ID: calve
    CALVE_STORE_SECRET_ACCESS_KEY: ${STORE_SECRET:?}
    CALVE_ROOT_ACCESS_KEY_ID: AKIACALVECOMPOSEROOT
    CALVE_ROOT_SECRET_ACCESS_KEY: ${CALVE_ROOT_SECRET_ACCESS_KEY:?}
  depends_on:
    postgres: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:4566:4566"]

  node2:
    <<: *node
    ports: ["127.0.0.1:4567:4566"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: calve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, calve]
      interval: 2s
      retries: 30

  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -dir=/data, -s3, -master.telemetry=false]
    environment:
      AWS_ACCESS_KEY_ID: calve
      AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:?}
    volumes: ["store:/data"]

  # Makes the bucket, once the store answers. 409 means that it exists.
  bucket:
    image: curlimages/curl:8.11.1
    depends_on: [store]
    environment:
      STORE_SECRET: ${STORE_SECRET:?}
    entrypoint: [sh, -c]
    command:
      - >-
        until curl --silent --request PUT --output /dev/null --write-out '%{http_code}'
        --aws-sigv4 aws:amz:us-east-1:s3 --user "calve:$$STORE_SECRET" http://store:8333/calve
        | grep -E '200|409'; do sleep 1; done

volumes:
  postgres:
  store:
