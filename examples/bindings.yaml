# Answers to three requirements in prose. Each comment is the wording that its digest covers.
# kubectl variant-facts bindings RECORD prints the ids and digests for a record of your own.
apiVersion: releaseproof.dev/v1
kind: FactBindings
bindings:
  # Two H100 nodes and a default StorageClass must be available.
  - id: capacity
    wordingDigest: sha256:d4a895ca978c33505f1ea8b597674c93c1b57936eeba05616ca1c5311fed5e0e
    checks:
      - nodes: {gpu: true, minimum: 2, accelerator: H100}
      - object: {kind: StorageClass}

  # Every node must run containerd.
  - id: runtime
    wordingDigest: sha256:3ba8ac56d28a7633df0c5f5a0fd114f09b1d90b8374480c969445d15870289e7
    checks:
      - cel: size(nodes) > 0 && nodes.all(n, n.runtime.startsWith("containerd://"))

  # The account must have quota for four more nodes.
  - id: quota
    wordingDigest: sha256:e997f487b65901bfab061c76095bb55e3cbda18ffd86c8b43cd1eb0c40028f76
    exception:
      reason: The cluster does not show quota; confirmed with the provider
      expires: 2030-01-31
