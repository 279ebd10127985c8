- name: aks
  release:
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: $NS}
      webhooks: [{name: a.example.com, clientConfig: {service: {namespace: $NS, name: a}}, admissionReviewVersions: [v1], sideEffects: None}]
  steps:
    - run: |
        k patch validatingwebhookconfiguration $NS --type=json -p '[{"op":"add","path":"/webhooks/0/namespaceSelector/matchExpressions","value":[
          {"key":"control-plane","operator":"DoesNotExist"},{"key":"policed","operator":"Exists"}]}]'
      want: &elsewhere ["fail drift * *matchExpressions[0]", "fail drift * *matchExpressions[1]"]
    - apply: [{apiVersion: v1, kind: Node, metadata: {name: $NS, labels: {kubernetes.azure.com/cluster: group}}}]
      want: ["pass drift * *matchExpressions[0] aks", "fail drift * *matchExpressions[1]"]
    - {run: k delete node $NS, want: *elsewhere}

- name: autopilot
  web: true
  steps:
    - run: k set resources deploy/web -c app --requests=cpu=250m,memory=512Mi
      want: [fail * *requests.cpu, fail * *requests.memory]
    - {serve: Allowlist.auto.gke.io, want: [pass drift * *requests.cpu gke-autopilot, pass drift * *requests.memory gke-autopilot]}
    - {run: k set resources deploy/web -c app --requests=cpu=1m, want: [fail * *requests.cpu, pass drift * *requests.memory gke-autopilot]}
    - {unserve: Allowlist.auto.gke.io, want: [fail * *requests.cpu, fail * *requests.memory]}

- name: gke
  web: true
  steps:
    - {run: "k annotate svc/web 'cloud.google.com/neg={\"ingress\":true}'", want: [fail drift Service/web *]}
    - {serve: Group.networking.gke.io, want: [pass drift Service/web * gke]}
    - {unserve: Group.networking.gke.io, want: [fail drift Service/web *]}

- name: openshift
  web: true
  before:
    inject:
      - {op: add, path: /spec/containers/0/securityContext, value: {runAsUser: 1000650000, capabilities: {drop: [ALL]}}}
      - {op: add, path: /spec/initContainers/0/securityContext, value: {runAsUser: 0}}
  steps:
    - run: merge sa/web '{"imagePullSecrets":[{"name":"web-dockercfg-x1"},{"name":"mine"}]}'; k create secret generic web-dockercfg-x1
      want: &plain [fail drift ServiceAccount/web *, fail pods Pod/* *securityContext*, fail inventory Secret/web-dockercfg-x1 *]
    - serve: Rollout.apps.openshift.io
      want:
        - pass drift ServiceAccount/web imagePullSecrets[0] openshift
        - fail drift ServiceAccount/web imagePullSecrets[1]
        - pass pods Pod/* spec.containers[name=app].securityContext* openshift
        - fail pods Pod/* spec.initContainers[name=migrate].securityContext.runAsUser
    - {unserve: Rollout.apps.openshift.io, want: *plain}

- name: rancher
  web: true
  steps:
    - {run: "k annotate svc/web field.cattle.io/publicEndpoints=[]", want: [fail drift Service/web *]}
    - {serve: Setting.management.cattle.io, want: [pass drift Service/web * rancher]}
    - {unserve: Setting.management.cattle.io, want: [fail drift Service/web *]}

- name: default-classes
  before:
    apply:
      - {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: $NS, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}, spec: {controller: example.com/a}}
      - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: example.com/a, volumeBindingMode: WaitForFirstConsumer}
      - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: $NS}, value: 5, globalDefault: true}
    run: k get priorityclass,storageclass,ingressclass
  release:
    - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
    - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    - {apiVersion: v1, kind: Pod, metadata: {name: solo}, spec: {containers: [{name: app, image: "example.com/solo:1"}]}}
  steps:
    - options: {skip: [health]}
      want: [pass drift Ingress/web spec.ingressClassName default-ingress-class, pass drift */data spec.storageClassName bound-claim]
    - run: k delete priorityclass,storageclass,ingressclass $NS
      options: {skip: [health]}
      want: [fail drift Ingress/web spec.ingressClassName, fail drift */data spec.storageClassName, fail drift Pod/solo spec.priorityClassName]

- name: broken-api
  web: true
  unapplied: [{apiVersion: down.example.com/v1, kind: Gadget, metadata: {name: g}}]
  steps:
    - apply:
        - apiVersion: apiregistration.k8s.io/v1
          kind: APIService
          metadata: {name: v1.down.example.com}
          spec: {group: down.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: $NS, name: absent}}
      want: [blocked drift unread, blocked health unread, warn inventory unread]
    - {options: {excludeKinds: [gadgets]}, want: [warn inventory unread]}
    - {run: k delete apiservice v1.down.example.com, want: [fail drift Gadget/g missing]}
