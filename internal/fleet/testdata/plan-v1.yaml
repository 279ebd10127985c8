# Every field of the first plan format. Later versions must read this file as it is.
apiVersion: releaseproof.dev/v1
kind: RolloutPlan
metadata:
  name: frozen
  labels: {team: platform}
  annotations: {ticket: CHG-1}
spec:
  management: mgmt
  waves:
    - environment: pilot
      contexts: [pilot]
      baseline: oci://registry.example/app:v1
      target: releases/v2
      rendered: {app: renders/v2}
      baselineRendered: {app: "oci://registry.example/render:v1"}
    - environment: prod
      clusterSelector:
        matchLabels: {environment: prod}
        matchExpressions: [{key: held, operator: DoesNotExist}]
      target: oci://registry.example/app:v2
