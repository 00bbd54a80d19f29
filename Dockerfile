FROM docker.io/library/debian:bookworm-slim AS build
WORKDIR /src
COPY deploy/install.sh deploy/
RUN deploy/install.sh
COPY . .
RUN cmake -S . -B /build -G Ninja -DLITEFIT_BUILD_TESTS=OFF \
 && cmake --build /build \
 && cmake --install /build --prefix /staged --component programs --strip

FROM docker.io/library/debian:bookworm-slim
LABEL org.opencontainers.image.title="litefit" \
      org.opencontainers.image.description="Rewrites .tflite models so that they run on the GPU"
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      ca-certificates libgrpc++1.51 libisal2 libprometheus-cpp-pull1.0 libxxhash0 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin litefit
COPY --from=build /staged/bin/ /usr/local/bin/
# By number, so that Kubernetes can see that it is not root.
USER 10001:10001
# The health check has a port of its own, which needs neither TLS nor a token.
ENV LITEFIT_SERVER_LISTEN=0.0.0.0:50051 \
    LITEFIT_SERVER_METRICS_LISTEN=0.0.0.0:9464 \
    LITEFIT_SERVER_HEALTH_LISTEN=127.0.0.1:50052
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=6s --start-period=5s \
  CMD litefit health --server "$LITEFIT_SERVER_HEALTH_LISTEN"
ENTRYPOINT ["litefit-server"]
# Any argument replaces this, so whoever configures the server must also choose how it is secured.
CMD ["--insecure"]
