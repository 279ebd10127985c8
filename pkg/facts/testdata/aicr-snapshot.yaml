# Made up, in the shape of an AICR snapshot.
apiVersion: aicr.nvidia.com/v1alpha1
kind: Snapshot
metadata: {timestamp: "2026-01-02T03:04:05Z"}
measurements:
  - type: K8s
    subtypes:
      - {subtype: server, data: {version: v1.32.4-eks-abc}}
      - {subtype: node, data: {provider: eks}}
  - type: GPU
    subtypes:
      - {subtype: smi, data: {driver: 570.133.20, gpu-count: 8, gpu.model: NVIDIA H100 80GB HBM3}}
  - type: OS
    subtypes:
      - {subtype: release, data: {ID: ubuntu, VERSION_ID: "24.04"}}
      - {subtype: kmod, data: {nvidia: true}}
      - {subtype: sysctl, data: {/proc/sys/kernel/osrelease: 6.8.0-1031-aws}}
