apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  namespace: shop
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: shop
data:
  CURRENCY: EUR
  LOG_LEVEL: info
