# Frozen: every later version must open this file. Never regenerate it.
apiVersion: releaseproof.dev/v1
kind: ClusterSnapshot
recordedAt: "2026-12-25T14:58:40Z"
cluster:
  context: lab
  uid: "21af2959-a309-469e-b5ff-7106b744f3ef"
  version: v1.34.3
digest: "sha256:af90855eae42f9a163cb870cb89d02bf5202b003129a91a1a859602665402546"
facts:
  kubernetesVersion: v1.34.3
  apis:
    - admissionregistration.k8s.io/v1/MutatingWebhookConfiguration
    - admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy
    - admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding
    - admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration
    - apiextensions.k8s.io/v1/CustomResourceDefinition
    - apiregistration.k8s.io/v1/APIService
    - apps/v1/ControllerRevision
    - apps/v1/DaemonSet
    - apps/v1/Deployment
    - apps/v1/ReplicaSet
    - apps/v1/StatefulSet
    - authentication.k8s.io/v1/SelfSubjectReview
    - authentication.k8s.io/v1/TokenReview
    - authorization.k8s.io/v1/LocalSubjectAccessReview
    - authorization.k8s.io/v1/SelfSubjectAccessReview
    - authorization.k8s.io/v1/SelfSubjectRulesReview
    - authorization.k8s.io/v1/SubjectAccessReview
    - autoscaling/v1/HorizontalPodAutoscaler
    - autoscaling/v2/HorizontalPodAutoscaler
    - batch/v1/CronJob
    - batch/v1/Job
    - certificates.k8s.io/v1/CertificateSigningRequest
    - coordination.k8s.io/v1/Lease
    - discovery.k8s.io/v1/EndpointSlice
    - events.k8s.io/v1/Event
    - flowcontrol.apiserver.k8s.io/v1/FlowSchema
    - flowcontrol.apiserver.k8s.io/v1/PriorityLevelConfiguration
    - networking.k8s.io/v1/IPAddress
    - networking.k8s.io/v1/Ingress
    - networking.k8s.io/v1/IngressClass
    - networking.k8s.io/v1/NetworkPolicy
    - networking.k8s.io/v1/ServiceCIDR
    - nfd.k8s-sigs.io/v1alpha1/NodeFeature
    - node.k8s.io/v1/RuntimeClass
    - policy/v1/PodDisruptionBudget
    - rbac.authorization.k8s.io/v1/ClusterRole
    - rbac.authorization.k8s.io/v1/ClusterRoleBinding
    - rbac.authorization.k8s.io/v1/Role
    - rbac.authorization.k8s.io/v1/RoleBinding
    - resource.k8s.io/v1/DeviceClass
    - resource.k8s.io/v1/ResourceClaim
    - resource.k8s.io/v1/ResourceClaimTemplate
    - resource.k8s.io/v1/ResourceSlice
    - scheduling.k8s.io/v1/PriorityClass
    - storage.k8s.io/v1/CSIDriver
    - storage.k8s.io/v1/CSINode
    - storage.k8s.io/v1/CSIStorageCapacity
    - storage.k8s.io/v1/StorageClass
    - storage.k8s.io/v1/VolumeAttachment
    - storage.k8s.io/v1/VolumeAttributesClass
    - v1/Binding
    - v1/ComponentStatus
    - v1/ConfigMap
    - v1/Endpoints
    - v1/Event
    - v1/LimitRange
    - v1/Namespace
    - v1/Node
    - v1/PersistentVolume
    - v1/PersistentVolumeClaim
    - v1/Pod
    - v1/PodTemplate
    - v1/ReplicationController
    - v1/ResourceQuota
    - v1/Secret
    - v1/Service
    - v1/ServiceAccount
  nodes:
    - name: gpu-1
      ready: true
      labels:
        eks.amazonaws.com/nodegroup: gpu
        node.kubernetes.io/instance-type: p5.48xlarge
        nvidia.com/cuda.driver-version.full: "580.82.07"
        nvidia.com/gpu.present: "true"
        nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
      taints:
        - key: node.kubernetes.io/not-ready
          effect: NoSchedule
      provider: aws
      osImage: "Ubuntu 24.04.3 LTS"
      kernel: "6.8.0-1031-aws"
      architecture: amd64
      runtime: "containerd://1.7.28"
      kubelet: v1.34.1
      devices:
        nvidia.com/gpu: 8
        vpc.amazonaws.com/efa: 32
      modules:
        efa: true
        ib_uverbs: false
        nvidia: true
        nvidia_peermem: false
        rdma_ucm: false
    - name: system-1
      ready: true
      unschedulable: true
      labels:
        eks.amazonaws.com/nodegroup: system
      taints:
        - key: role
          value: system
          effect: NoExecute
        - key: node.kubernetes.io/not-ready
          effect: NoSchedule
      osImage: "Amazon Linux 2023"
      runtime: "containerd://2.0.5"
      kubelet: v1.34.1
  objects:
    - kind: ConfigMap
      namespace: kube-system
      name: kube-apiserver-legacy-service-account-token-tracking
      keys:
        - since
    - kind: ConfigMap
      namespace: shop
      name: settings
      keys:
        - images
    - kind: Controller
      namespace: shop
      name: argocd-application-controller
      problem: "0 of 1 ready"
      role: argocd
      image: "quay.io/argoproj/argocd:v3.1.0"
    - kind: CustomResourceDefinition
      name: nodefeatures.nfd.k8s-sigs.io
    - kind: Namespace
      name: default
    - kind: Namespace
      name: kube-node-lease
    - kind: Namespace
      name: kube-public
    - kind: Namespace
      name: kube-system
    - kind: Namespace
      name: leaving
      problem: "being deleted"
    - kind: Namespace
      name: shop
    - kind: PriorityClass
      name: system-cluster-critical
    - kind: PriorityClass
      name: system-node-critical
    - kind: Secret
      namespace: shop
      name: database
      keys:
        - blank
        - password
      emptyKeys:
        - blank
    - kind: Secret
      namespace: shop
      name: serving
      keys:
        - tls.crt
        - tls.key
      certificate:
        dnsNames:
          - shop.example
        notAfter: "2036-12-22T14:58:38Z"
        signedBy:
          - serving
    - kind: Service
      namespace: default
      name: kubernetes
      ports:
        - 443
    - kind: Service
      namespace: shop
      name: store
      ports:
        - 9000
    - kind: StorageClass
      name: gp3
      default: true
  covers:
    - API
    - ConfigMap
    - Controller
    - CustomResourceDefinition
    - IngressClass
    - KernelModule
    - Namespace
    - Node
    - PersistentVolumeClaim
    - PriorityClass
    - RuntimeClass
    - Secret
    - Service
    - ServiceAccount
    - StorageClass
