apiVersion: releaseproof.dev/v1
kind: RolloutPlan
metadata: {name: settings}
spec:
  waves:
    - {environment: pilot, contexts: [pilot], baseline: "$OLD", target: "$NEW"}
    - {environment: prod, contexts: [prod-a, prod-b], baseline: "$OLD", target: "$NEW"}
