# From the root of the checkout:
#   docker build -f examples/fleet/job/Dockerfile --build-arg VERSION=v1.2.3 -t registry.example/rollout-audit .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG VERSION=v0.0.0-unknown
RUN make build VERSION="$VERSION"

# This has CA certificates and no shell. A kubeconfig with an exec plugin needs that program added.
FROM gcr.io/distroless/static:nonroot
COPY --from=build /src/bin/kubectl-rollout_audit /kubectl-rollout_audit
ENTRYPOINT ["/kubectl-rollout_audit"]
