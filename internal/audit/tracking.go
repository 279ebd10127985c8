package audit

import (
	"encoding/json"
	"strings"

	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
)

// Origin is ConfigHub's annotation on each object of a release.
type Origin struct {
	SpaceSlug   string `json:"spaceSlug"`
	UnitSlug    string `json:"unitSlug"`
	RevisionNum int64  `json:"revisionNum"`
}

// OriginOf reads an object's ConfigHub origin. It is empty where there is none.
func OriginOf(o manifest.Object) Origin {
	var origin Origin
	if text := o.Annotation(drift.OriginAnnotation); text != "" {
		_ = json.Unmarshal([]byte(text), &origin)
	}
	return origin
}

// trackingOf names each delivery that an object claims to be a part of.
func trackingOf(o manifest.Object) []string {
	labels, annotations := o.Map("metadata", "labels"), o.Map("metadata", "annotations")
	var marks []string
	add := func(what, namespace, name string) {
		if name != "" {
			marks = append(marks, what+" "+strings.TrimPrefix(namespace+"/"+name, "/"))
		}
	}
	add("Helm release", annotations.Str("meta.helm.sh/release-namespace"), annotations.Str("meta.helm.sh/release-name"))
	add("Flux Kustomization", labels.Str("kustomize.toolkit.fluxcd.io/namespace"), labels.Str("kustomize.toolkit.fluxcd.io/name"))
	add("Flux HelmRelease", labels.Str("helm.toolkit.fluxcd.io/namespace"), labels.Str("helm.toolkit.fluxcd.io/name"))
	add("Sveltos profile", "", annotations.Str("projectsveltos.io/owner-name"))
	add("Argo CD Application", "", labels.Str("argocd.argoproj.io/instance"))
	add("ApplySet", "", labels.Str("applyset.kubernetes.io/part-of"))
	add("kapp app", "", labels.Str("kapp.k14s.io/app"))
	add("ConfigHub space", "", OriginOf(o).SpaceSlug)
	// Argo CD itself ignores an id that names another object, as one copied by a controller does.
	if app, rest, _ := strings.Cut(annotations.Str("argocd.argoproj.io/tracking-id"), ":"); rest != "" &&
		strings.Contains(rest, "/"+o.Kind()+":") && strings.HasSuffix(rest, "/"+o.Name()) {
		add("Argo CD Application", "", app)
	}
	return marks
}
