# What the shop needs from a cluster, in the form of ConfigHub's catalog records.
apiVersion: catalog.confighub.com/v1alpha1
kind: BaseVariantRecord
metadata:
  name: shop-1-4-2-default
spec:
  source:
    type: kubernetes-yaml
    name: shop
    version: 1.4.2
  baseVariant:
    name: default
    revision: r001
  configuration:
    format: kubernetes-yaml
    objects: manifests
    objectCount: 4
  inputs:
    fixedAtBuildTime:
      - namespace=shop
    installTime:
      - name: shop
        type: requiredNamespaces
        required: true
        details:
          name: shop
          purpose: holds the shop's objects
      - name: database
        type: requiredSecrets
        required: true
        details:
          name: database
          namespace: shop
          keys: [password]
          purpose: the web server's database login
  lifecycle:
    requirements:
      status: recorded
      items:
        - id: shop
          origin: base
          type: target-fact
          detail: holds the shop's objects
        - id: shop/database
          origin: base
          type: target-fact
          detail: the web server's database login
    targetFacts:
      status: recorded
      declared:
        requiredNamespaces:
          - name: shop
            purpose: holds the shop's objects
        requiredSecrets:
          - name: database
            namespace: shop
            keys: [password]
            purpose: the web server's database login
      requirementRefs: [shop, shop/database]
