apiVersion: config.projectsveltos.io/v1beta1
kind: ClusterProfile
metadata:
  name: policy-pilot
spec:
  clusterSelector:
    matchLabels:
      environment: pilot
  helmCharts:
    - repositoryURL: https://charts.example/
      repositoryName: example
      chartName: example/policy-engine
      chartVersion: 1.0.0
      releaseName: policy-engine
      releaseNamespace: policy
      values: |
        scanner:
          replicas: 1
