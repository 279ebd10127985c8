apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {mode: safe}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {login: canary-approved}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {team: shop}}
    spec:
      serviceAccountName: web
      initContainers: [{name: migrate, image: "example.com/migrate:1"}]
      containers:
        - name: app
          image: example.com/web:1
          env: [{name: LEVEL, value: info}]
          readinessProbe: {httpGet: {path: /ready, port: 80}}
          resources: {requests: {cpu: 100m}}
