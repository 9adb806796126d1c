ARG BUILD_IMAGE=docker.io/library/golang:1.26
ARG RUN_IMAGE=docker.io/library/debian:stable-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w -X agentd/cmd/internal/cli.version=$VERSION" -o /out/ ./cmd/agent && \
    ln -s agent /out/agentd && \
    CGO_ENABLED=0 packaging/notices ./cmd/agent >/THIRD-PARTY-NOTICES

FROM ${RUN_IMAGE}
# Downloads need the certificates, and checkouts need git.
RUN command -v git && test -e /etc/ssl/certs/ca-certificates.crt || \
    { apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -r /var/lib/apt/lists/*; }
COPY --from=build /out/ /usr/local/bin/
COPY --from=build /THIRD-PARTY-NOTICES /usr/share/agentd/
# Mount a repo at /etc/agentd, and keep history in a volume.
VOLUME /var/lib/agentd
CMD ["agentd"]
