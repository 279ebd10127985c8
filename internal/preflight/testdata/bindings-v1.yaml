# Frozen: every later version must open this file. Never regenerate it.
apiVersion: releaseproof.dev/v1
kind: FactBindings
metadata: {name: frozen}
bindings:
  - id: ready
    wordingDigest: sha256:1e6eca0fe051c5e93d78016b9855f607341f0456fcd42c9d3896a79c2fb2bbc3
    checks:
      - api: argoproj.io/v1alpha1/Application
      - controller: argocd
      - service: eks
      - object: {kind: Secret, namespace: shop, name: tls, keys: [tls.crt], dnsNames: [shop.example], signedBy: ca}
      - object: {kind: Service, namespace: shop, name: store, port: 9000}
      - nodes:
          selector: {nvidia.com/gpu.present: "true"}
          gpu: true
          untainted: true
          minimum: 1
          accelerator: H100
          os: ubuntu
          architecture: amd64
          instanceType: p5.48xlarge
          efa: true
          rdma: true
          driver: true
          peermem: observed
      - constraint: {name: K8s.server.version, value: ">= 1.32.4"}
        optional: true
      - cel: nodes.all(n, n.ready)
  - id: quota
    wordingDigest: sha256:41b852dc75e9a2a561b88bd91c4b0a0b0a97e16a838e55ae68b00851fb5799ce
    exception: {reason: confirmed with the provider, expires: 2030-01-31}
