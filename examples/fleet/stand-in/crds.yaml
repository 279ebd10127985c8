# Sveltos' kinds with no schema, for a cluster that does not run Sveltos.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterprofiles.config.projectsveltos.io}
spec:
  group: config.projectsveltos.io
  scope: Cluster
  names: {kind: ClusterProfile, plural: clusterprofiles}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clustersummaries.config.projectsveltos.io}
spec:
  group: config.projectsveltos.io
  scope: Namespaced
  names: {kind: ClusterSummary, plural: clustersummaries}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sveltosclusters.lib.projectsveltos.io}
spec:
  group: lib.projectsveltos.io
  scope: Namespaced
  names: {kind: SveltosCluster, plural: sveltosclusters}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
