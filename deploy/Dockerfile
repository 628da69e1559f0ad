# Build from the top of the repository: docker build -f deploy/Dockerfile -t assay .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH VERSION
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY monitor monitor
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags="-s -w -X main.version=$VERSION" -o /out/assay ./cmd/assay \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/assay /usr/local/bin/assay
COPY LICENSE licenses /licenses/
COPY --from=build --chown=65532:65532 /out/data /data
# The default store and downloaded models both land in the volume.
WORKDIR /data
ENV HF_HOME=/data/huggingface
VOLUME /data
EXPOSE 8470
ENTRYPOINT ["assay"]
CMD ["serve", "--listen", "0.0.0.0:8470"]
