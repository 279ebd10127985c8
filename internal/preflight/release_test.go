package preflight

import (
	"fmt"
	"strings"
	"testing"
)

func objectOf(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", apiVersion, kind, name, rest)
}

func pod(spec string) string { return objectOf("v1", "Pod", "web", "spec: {"+spec+"}") }

func application(helm string) string {
	return objectOf("argoproj.io/v1alpha1", "Application", "app", "spec: {destination: {namespace: shop}, source: {helm: {"+helm+"}}}")
}

func TestRelease(t *testing.T) {
	const (
		base   = "served-apis=pass Namespace/shop=pass "
		placed = base + "placement=pass "
		rbac   = "rbac.authorization.k8s.io/v1"
	)
	mounts := pod("volumes: [{secret: {secretName: made}}]")
	claim := func(spec string) string { return objectOf("v1", "PersistentVolumeClaim", "data", "spec: {"+spec+"}") }
	ingress := func(spec string) string {
		return objectOf("networking.k8s.io/v1", "Ingress", "web", "spec: {"+spec+"}")
	}
	nowhere := func(kind, fields string) string {
		return objectOf("apps/v1", kind, "web", "spec: {"+fields+"template: {spec: {nodeSelector: {pool: none}}}}")
	}
	crd := objectOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com",
		"spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, served: true}, {name: v0, served: false}]}")
	maker := objectOf("batch/v1", "Job", "init", "spec: {template: {spec: {serviceAccountName: init}}}") + objectOf("v1", "ServiceAccount", "init", "") +
		objectOf(rbac, "RoleBinding", "init", "roleRef: {kind: Role, name: init}, subjects: [{kind: ServiceAccount, name: init}]")

	for name, c := range map[string][2]string{
		"an API that it brings":     {crd + objectOf("example.com/v1", "Widget", "w", ""), "served-apis=pass"},
		"a version that it retires": {crd + objectOf("example.com/v0", "Widget", "w", ""), "served-apis=fail"},
		"another namespace":         {objectOf("v1", "Secret", "a, namespace: bank", ""), "served-apis=pass Namespace/bank=fail"},
		"its own namespace":         {objectOf("v1", "Secret", "a, namespace: bank", "") + objectOf("v1", "Namespace", "bank", ""), "served-apis=pass"},
		"a meaningless namespace":   {objectOf(rbac, "ClusterRole", "a, namespace: bank", ""), "served-apis=pass"},
		"a namespaced Cluster":      {objectOf("db.example/v1", "Cluster", "a, namespace: bank", ""), "served-apis=fail Namespace/bank=fail"},

		"every reference": {pod(`serviceAccountName: sa, runtimeClassName: nvidia, priorityClassName: high, imagePullSecrets: [{name: pull}],
			initContainers: [{envFrom: [{configMapRef: {name: env}}]}], volumes: [{projected: {sources: [{secret: {name: p}}]}}, {persistentVolumeClaim: {claimName: c}}]`),
			placed + `ServiceAccount/shop/sa=fail RuntimeClass/nvidia=fail PriorityClass/high=fail Secret/shop/pull=warn ConfigMap/shop/env=fail
			Secret/shop/p=fail PersistentVolumeClaim/shop/c=fail`},
		"a key that is there":          {pod("containers: [{env: [{valueFrom: {secretKeyRef: {name: login, key: user}}}]}]"), placed + "Secret/shop/login=pass"},
		"a key that is not":            {pod("volumes: [{secret: {secretName: login, items: [{key: token}]}}]"), placed + "Secret/shop/login=fail"},
		"optional, or always there":    {pod("serviceAccountName: default, volumes: [{secret: {secretName: a, optional: true}}, {configMap: {name: kube-root-ca.crt}}]"), placed},
		"required once is required":    {pod("imagePullSecrets: [{name: made}], volumes: [{secret: {secretName: made}}]"), placed + "Secret/shop/made=fail"},
		"a Secret that it brings":      {mounts + objectOf("v1", "Secret", "made", ""), placed},
		"a Secret that it asks for":    {mounts + objectOf("cert-manager.io/v1", "Certificate", "c", "spec: {secretName: made}"), placed},
		"a Job that may make it":       {mounts + maker + objectOf(rbac, "Role", "init", "rules: [{resources: [secrets], verbs: [create]}]"), placed + "Secret/shop/made=warn"},
		"a Job that may only read it":  {mounts + maker + objectOf(rbac, "Role", "init", "rules: [{resources: [secrets], verbs: [get]}]"), placed + "Secret/shop/made=fail"},
		"a Helm test":                  {strings.Replace(mounts, "name: web", "name: web, annotations: {helm.sh/hook: test}", 1), ""},
		"existingSecret in text":       {application(`values: "auth:\n  existingSecret: admin\n"`), "served-apis=pass Secret/shop/admin=warn"},
		"existingSecret in parameters": {application("parameters: [{name: auth.existingSecret, value: login}]"), "served-apis=pass Secret/shop/login=pass"},

		"a named class":          {claim("storageClassName: gp3"), base + "StorageClass/gp3=pass"},
		"no default class":       {claim(""), base + "default-storage-class=fail"},
		"no class, by choice":    {claim("storageClassName: ''"), base},
		"a static volume":        {claim("storageClassName: manual") + objectOf("v1", "PersistentVolume", "v", "spec: {storageClassName: manual}"), base},
		"a StatefulSet's claims": {objectOf("apps/v1", "StatefulSet", "db", "spec: {volumeClaimTemplates: [{spec: {storageClassName: io2}}]}"), base + "StorageClass/io2=fail"},
		"an ingress class":       {ingress("ingressClassName: nginx, tls: [{secretName: web}]"), base + "IngressClass/nginx=fail Secret/shop/web=warn"},
		"no ingress class":       {ingress(""), base + "default-ingress-class=warn"},

		"no node fits":        {nowhere("Deployment", ""), base + "placement=fail"},
		"no pods are wanted":  {nowhere("Deployment", "replicas: 0, "), base},
		"an idle DaemonSet":   {nowhere("DaemonSet", ""), base + "placement=warn"},
		"malformed placement": {pod("tolerations: none"), base + "placement=blocked"},
	} {
		t.Run(name, func(t *testing.T) { given{release: c[0]}.expect(t, c[1], "") })
	}
}
