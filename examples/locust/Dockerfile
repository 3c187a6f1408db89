# From the root of a clone: docker build -f examples/locust/Dockerfile -t trainbot .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /trainbot ./cmd/trainbot

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /trainbot /trainbot
USER 65534
ENTRYPOINT ["/trainbot"]
