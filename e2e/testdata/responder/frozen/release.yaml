apiVersion: v1
kind: Secret
metadata:
  name: db
  annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: apps}
data: {password: WnE5LWluLWRhdGE=}
stringData: {other: Zq9-in-string-data, username: postgres}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  url: postgres://shop:Zq9-in-url@db/shop
  same.yaml: |
    password: Zq9-same
  app.yaml: |
    mode: safe
    token: Zq9-embedded
    credentials:
      primary:
        user: Zq9-nested
  delivered.yaml: |
    kind: Secret
    data:
      a: WnE5LWlubmVy
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {checksum/secret: Zq9-checksum}
    spec:
      containers:
        - name: app
          image: postgres:16
          env: [{name: DB_PASSWORD, value: Zq9-env}, {name: API_TOKEN, value: Zq9-token}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - {name: db, image: postgres:16, args: [--password, Zq9-arg, --token=Zq9-flag]}
