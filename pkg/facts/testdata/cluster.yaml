# Use kubectl create, which keeps a node's status.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    eks.amazonaws.com/nodegroup: gpu
    node.kubernetes.io/instance-type: p5.48xlarge
    nvidia.com/gpu.present: "true"
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
    nvidia.com/cuda.driver-version.full: 580.82.07
spec: {providerID: "aws:///us-east-1a/i-1"}
status:
  allocatable: {cpu: "192", nvidia.com/gpu: "8", vpc.amazonaws.com/efa: "32"}
  conditions: [{type: Ready, status: "True"}]
  images: [{names: [example.com/app]}]
  nodeInfo: {osImage: Ubuntu 24.04.3 LTS, kernelVersion: 6.8.0-1031-aws, architecture: amd64, kubeletVersion: v1.34.1, containerRuntimeVersion: "containerd://1.7.28"}
---
apiVersion: v1
kind: Node
metadata: {name: system-1, labels: {eks.amazonaws.com/nodegroup: system}}
spec: {unschedulable: true, taints: [{key: role, value: system, effect: NoExecute}]}
status:
  conditions: [{type: Ready, status: "True"}]
  nodeInfo: {osImage: Amazon Linux 2023, kubeletVersion: v1.34.1, containerRuntimeVersion: "containerd://2.0.5"}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: leaving}}
---
apiVersion: v1
kind: Secret
metadata: {name: database, namespace: shop}
stringData: {password: first-password, blank: ""}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {images: a-setting}
---
apiVersion: v1
kind: Service
metadata: {name: store, namespace: shop}
spec: {ports: [{port: 9000}]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: ebs.csi.aws.com
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: argocd-application-controller, namespace: shop}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: "quay.io/argoproj/argocd:v3.1.0"}]}}
---
# Only named like Argo CD's controller.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cargo-application-controller, namespace: shop}
spec:
  selector: {matchLabels: {app: b}}
  template: {metadata: {labels: {app: b}}, spec: {containers: [{name: c, image: example.com/cargo}]}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodefeatures.nfd.k8s-sigs.io}
spec:
  group: nfd.k8s-sigs.io
  scope: Namespaced
  names: {kind: NodeFeature, plural: nodefeatures}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
