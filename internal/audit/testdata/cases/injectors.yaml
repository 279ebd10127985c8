- name: busy
  web: true
  release:
    - {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: web}, spec: {secretName: web-tls}}
    - {apiVersion: example.com/v1, kind: Database, metadata: {name: db}}
  before:
    inject:
      - &proxy {op: add, path: /spec/containers/-, value: {name: istio-proxy, image: "example.com/proxyv2:1", args: [proxy, sidecar]}}
      - {op: add, path: /spec/initContainers/0, value: {name: istio-init, image: "example.com/proxyv2:1"}}
      - {op: add, path: /spec/volumes/0, value: {name: istio-envoy, emptyDir: {medium: Memory}}}
      - {op: add, path: /metadata/labels/security.istio.io~1tlsMode, value: istio}
      - {op: add, path: /metadata/annotations/sidecar.istio.io~1status, value: "{}"}
      - {op: add, path: /spec/containers/0/readinessProbe/httpGet, value: {path: /app-health/app/readyz, port: 15020}}
  steps:
    - run: k create secret generic web-tls; k create cm db-settings; own cm/db-settings databases.example.com/db
      want: ["blocked pods Pod/* spec.containers[name=istio-proxy] injector", blocked pods * injector, warn inventory ConfigMap/db-settings not-compared]
    - {draft: true, want: ["pass pods Pod/* allow:*", "pass inventory ConfigMap/db-settings not-compared allow:*"]}
    - inject: [*proxy, {op: add, path: /spec/containers/-, value: {name: miner, image: "example.com/proxyv2:1"}}]
      run: k delete $(pod)
      want: ["pass * allow:*", "fail pods Pod/* spec.containers[name=miner]"]
    - inject: [{op: add, path: /spec/containers/-, value: {name: istio-proxy, image: "example.com/miner:1"}}]
      run: k delete pods --all
      want: ["pass inventory *", "fail pods Pod/* spec.containers[name=istio-proxy] injector"]
    - inject: [{op: add, path: /spec/containers/-, value: {name: istio-proxy, image: "example.com/proxyv2:1", command: [sh]}}]
      run: k delete pods --all
      want: ["pass inventory *", "fail pods Pod/* spec.containers[name=istio-proxy]"]

- name: linkerd
  web: true
  before:
    inject:
      - {op: add, path: /spec/containers/0, value: {name: linkerd-proxy, image: "example.com/proxy:1"}}
      - {op: add, path: /spec/initContainers/-, value: {name: linkerd-init, image: "example.com/proxy-init:1"}}
      - {op: add, path: /metadata/labels/linkerd.io~1control-plane-ns, value: linkerd}
  steps:
    - {want: [blocked pods * injector]}
    - {draft: true, want: ["pass pods * allow:*"]}
    - {run: k label $(pod) security.istio.io/tlsMode=disabled, want: ["pass pods * allow:*", "fail pods Pod/* *tlsMode*"]}

- name: vault
  web: true
  before:
    inject:
      - op: add
        path: /spec/containers/-
        value:
          name: vault-agent
          image: example.com/vault:1
          command: [/bin/sh, -ec]
          args: ["echo ${VAULT_CONFIG?} | base64 -d > /home/vault/config.json && vault agent -config=/home/vault/config.json"]
      - {op: add, path: /spec/volumes/-, value: {name: vault-secrets, emptyDir: {medium: Memory}}}
      - {op: add, path: /spec/containers/0/volumeMounts/-, value: {name: vault-secrets, mountPath: /vault/secrets}}
  steps:
    - {want: [blocked pods * injector]}
    - {draft: true, want: ["pass pods * allow:*"]}
    - inject: [{op: add, path: /spec/containers/-, value: {name: vault-agent, image: "example.com/vault:1", command: [/bin/sh, -ec], args: [mine]}}]
      run: k delete pods --all
      want: ["fail pods Pod/* spec.containers[name=vault-agent]"]

- name: eks-pod-identity
  web: true
  before:
    inject:
      - &token {op: add, path: /spec/volumes/0, value: {name: aws-iam-token, projected: {sources: [{serviceAccountToken: {audience: sts.amazonaws.com, path: token}}]}}}
      - {op: add, path: /spec/containers/0/volumeMounts/-, value: {name: aws-iam-token, mountPath: /var/run/secrets/eks.amazonaws.com/serviceaccount}}
      - {op: add, path: /spec/containers/0/env/-, value: {name: AWS_ROLE_ARN, value: "arn:aws:iam::1:role/web"}}
  steps:
    - {want: [blocked pods * injector]}
    - {draft: true, want: ["pass pods * allow:*"]}
    - inject: [*token, {op: add, path: /spec/containers/0/env/-, value: {name: LD_PRELOAD, value: /x.so}}]
      run: k delete pods --all
      want: ["pass pods * allow:*", "fail pods Pod/* *env[name=LD_PRELOAD]"]
