# Kubernetes' own "view" role in one namespace, which reads no Secrets and no RBAC objects:
#
#   kubectl apply -n shop -f viewer.yaml
#   kubectl rollout-audit RELEASE -n shop --only-namespace shop
#
# That audit is blocked, and prints the --exclude-kinds that leaves out what the role cannot read.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: releaseproof-viewer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: viewer}
