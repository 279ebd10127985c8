# For: kubectl release-pull diff BEFORE AFTER --expect-change expected-change.yaml
apiVersion: releaseproof.dev/v1
kind: ExpectedChanges
changes:
  - object: {kind: Deployment, name: web}
    path: spec.replicas
    before: 2
    after: 3
  # With no "before", the field is added. With no "after", it is removed.
  - object: {kind: Deployment, name: web}
    path: spec.minReadySeconds
    after: 10
