apiVersion: apps/v1
kind: Deployment
metadata:
  name: scanner
spec:
  replicas: {{ .Values.scanner.replicas }}
  selector:
    matchLabels: {app: scanner}
  template:
    metadata:
      labels: {app: scanner}
    spec:
      containers:
        - name: scanner
          image: registry.example/policy/scanner:1.0.0
