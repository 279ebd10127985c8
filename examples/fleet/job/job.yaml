# Audits a fleet in four shards. It needs a ConfigMap "rollout-plan" with plan.yaml, and a Secret
# "fleet-kubeconfig" with a read-only kubeconfig. Each pod's log is its shard's report:
#
#   kubectl logs -l job-name=fleet-audit --tail=-1 | kubectl rollout-audit merge -
apiVersion: batch/v1
kind: Job
metadata:
  name: fleet-audit
spec:
  completionMode: Indexed
  # Keep this equal to --shard below.
  completions: 4
  parallelism: 4
  # A failing audit is a result: it is not tried again, and it stops no other shard.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 1800
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: audit
          image: registry.example/rollout-audit
          # The shard's index comes from JOB_COMPLETION_INDEX.
          args: [fleet, /plan/plan.yaml, --shard, "4", --kubeconfig, /login/kubeconfig, -o, json]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: plan, mountPath: /plan, readOnly: true}
            - {name: login, mountPath: /login, readOnly: true}
      volumes:
        - name: plan
          configMap: {name: rollout-plan}
        - name: login
          secret: {secretName: fleet-kubeconfig}
