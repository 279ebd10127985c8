# For: kubectl release-pull vet RELEASE --policy policy.yaml
apiVersion: releaseproof.dev/v1
kind: VetPolicy
# Each effect is block, warn or ignore. A standard rule that is not named keeps its own.
effects:
  digest-pinned-images: block
  aicr-training-images-pinned: ignore
rules:
  - name: no-load-balancers
    kinds: [Service]
    cel: object.spec.?type.orValue("") != "LoadBalancer"
    message: a Service is reached through the ingress, and is no LoadBalancer
  - name: two-replicas
    effect: warn
    kinds: [Deployment]
    cel: object.spec.?replicas.orValue(1) >= 2
    message: a Deployment has at least two replicas
