# Made up, in the shape of an AICR record. The five facts have the wording that the built-in bindings match.
apiVersion: catalog.confighub.com/v1alpha1
kind: BaseVariantRecord
metadata: {name: training}
spec:
  source: {type: aicr, name: training, version: v1}
  baseVariant: {name: argocd, revision: r001, digest: "1111111111111111111111111111111111111111111111111111111111111111"}
  configuration: {digest: "2222222222222222222222222222222222222222222222222222222222222222", digestRole: inventory-file}
  inputs:
    fixedAtBuildTime:
      - storageClass=gp3
      - acceleratedNodeSelector=nvidia.com/gpu.present=true (the default)
  lifecycle:
    requirements:
      items:
        - {id: order, type: lifecycle-action, detail: apply the components in order}
        - id: argo
          type: target-fact
          detail: Argo CD and its Application CRD must exist before the retained wrapper objects can be applied.
        - id: variant
          type: target-fact
          detail: The destination must match the selected EKS, H100, Ubuntu, and Kubeflow training source variant.
        - id: storage
          type: target-fact
          detail: A gp3 StorageClass must be available for the selected storage input.
        - id: labels
          type: target-fact
          detail: GPU nodes must carry nvidia.com/gpu.present=true for the selected placement.
        - id: fabric
          type: target-fact
          detail: EFA, RDMA, driver, and nvidia_peermem requirements must be checked against the actual node and network role.
    routeIntent:
      routes:
        - {id: order, requirementRefs: [order], phase: apply, automatic: true, supportedRuntimes: [Argo CD]}
    targetFacts:
      status: recorded
      declared: {platform: EKS, accelerator: H100, operatingSystem: Ubuntu}
