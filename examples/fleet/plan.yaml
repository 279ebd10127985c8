# One change, promoted from pilot to staging to production. Each release holds a ClusterProfile, which
# is applied on the management cluster and followed to the clusters that it selects.
apiVersion: releaseproof.dev/v1
kind: RolloutPlan
metadata:
  name: policy-engine
spec:
  management: mgmt
  waves:
    - environment: pilot
      clusterSelector:
        matchLabels: {environment: pilot}
      baseline: oci://registry.example/policy-pilot:v1
      target: oci://registry.example/policy-pilot:v2
    - environment: staging
      clusterSelector:
        matchLabels: {environment: staging}
      baseline: oci://registry.example/policy-staging:v1
      target: oci://registry.example/policy-staging:v2
    - environment: prod
      clusterSelector:
        matchLabels: {environment: prod}
      baseline: oci://registry.example/policy-prod:v1
      target: oci://registry.example/policy-prod:v2
