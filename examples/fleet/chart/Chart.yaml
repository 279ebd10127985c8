apiVersion: v2
name: policy-engine
version: 1.0.0
