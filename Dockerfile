FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=docker
RUN CGO_ENABLED=1 go build -trimpath -ldflags "-s -w -X github.com/subband-dev/subband/internal/cli.release=$VERSION" -o /subband ./cmd/subband

FROM debian:trixie-slim
# Mesa drives AMD and Intel. NVIDIA's runtime mounts its own Vulkan driver, which needs libegl1 and libxext6.
# Postgres is for running without --database-url, curl for the health check, and libdeflate for speed on TIFF.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates curl libdeflate0 libegl1 libvulkan1 libxext6 mesa-vulkan-drivers postgresql \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home subband \
    && install -d -o subband /data
COPY --from=build /subband /usr/local/bin/subband
ENV SUBBAND_LISTEN=:8080 SUBBAND_DATA=/data NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility
USER subband
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["curl", "-fsS", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["subband"]
