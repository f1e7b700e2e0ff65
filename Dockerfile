FROM golang:1.26.8-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /corral ./cmd/corral

# Alpine, for the shell that docker-compose.yml's init step needs.
FROM alpine:3.22
RUN adduser -D -H -u 10001 corral && install -d -o corral -g corral -m 700 /data /secrets
COPY --from=build /corral /usr/local/bin/corral
USER 10001:10001
# Listening beyond loopback needs CORRAL_PASSWORD or CORRAL_PASSWORD_FILE.
ENV CORRAL_LISTEN=0.0.0.0:6379 CORRAL_DIR=/data CORRAL_ADDR=127.0.0.1:6379
VOLUME /data
EXPOSE 6379 8379 16379 26379
HEALTHCHECK --interval=5s --timeout=3s --start-period=60s CMD ["corral", "cluster", "status"]
ENTRYPOINT ["corral"]
CMD ["serve"]
