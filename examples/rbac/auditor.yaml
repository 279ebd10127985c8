# The smallest role for a full audit. Inventory lists every kind, those of CRDs installed later
# too, so the kinds cannot be named.
#
# It shows the values of Secrets to whoever holds it. To withhold them, use viewer.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: releaseproof-auditor
rules:
  # Add "watch" to let --wait react at once. Without it, --wait polls.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: releaseproof-auditor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: releaseproof-auditor}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: auditor}
