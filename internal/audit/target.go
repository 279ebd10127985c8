package audit

import (
	"slices"
	"strings"

	"github.com/releaseproof/releaseproof/internal/allow"
	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
)

// target is a release as it applies to one cluster.
type target struct {
	options  Options
	approved *drift.Approved
	inScope  []manifest.Object
	// notForClusters are documents for tools, and charts are folders that were not rendered.
	notForClusters []manifest.Document
	charts         []string
	allow          *allow.File
	expired        []allow.Entry

	comparer *drift.Comparer
	// compared keeps the differences of each object in scope from one round to the next.
	compared []comparison
	askedFor map[manifest.ID]bool
}

type comparison struct {
	done        bool
	schema      *cluster.Schema
	differences []drift.Difference
}

func newTarget(view *cluster.View, content *manifest.Set, options Options) (*target, error) {
	t := &target{options: options, charts: content.Charts, comparer: &drift.Comparer{}}
	t.allow, t.expired = options.Allow.Split(view.ObservedAt)
	docs := slices.Clone(content.Objects)
	for _, doc := range content.Others {
		if _, err := view.Resource(doc.GVK()); err == nil && doc.Annotation("config.kubernetes.io/local-config") != "true" {
			docs = append(docs, doc)
		} else {
			t.notForClusters = append(t.notForClusters, doc)
		}
	}
	objects, err := Place(view, docs, options.Namespace)
	if err != nil {
		return nil, err
	}
	t.approved = drift.NewApproved(objects)
	for _, o := range objects {
		namespace := o.Namespace()
		if o.Is("", "Namespace") {
			namespace = o.Name()
		}
		if options.coversNamespace(namespace) && !options.excludes(resourceOf(view, o.GVK())) {
			t.inScope = append(t.inScope, o)
		}
	}
	t.compared, t.askedFor = make([]comparison, len(t.inScope)), askedFor(t.approved)
	return t, nil
}

// resourceOf finds a kind at any version, or names it as far as is known.
func resourceOf(view *cluster.View, kind cluster.Kind) cluster.Resource {
	if r, err := view.Resource(cluster.Kind{Group: kind.Group, Kind: kind.Kind}); err == nil {
		return r
	}
	return cluster.Resource{Group: kind.Group, Kind: kind.Kind}
}

// Place gives namespaced objects the namespace that kubectl would, and takes it from the others.
func Place(view *cluster.View, docs []manifest.Document, namespace string) ([]manifest.Object, error) {
	placed, objects := slices.Clone(docs), make([]manifest.Object, len(docs))
	for i, doc := range docs {
		r := resourceOf(view, doc.GVK())
		if known := r.Version != ""; r.Namespaced && doc.Namespace() == "" {
			placed[i].Object = doc.With(namespace, "metadata", "namespace")
		} else if known && !r.Namespaced && doc.Namespace() != "" {
			placed[i].Object = doc.With(nil, "metadata", "namespace")
		}
		objects[i] = placed[i].Object
	}
	return objects, manifest.CheckIdentities(placed)
}

func (o Options) coversNamespace(namespace string) bool {
	return len(o.OnlyNamespaces) == 0 || slices.Contains(o.OnlyNamespaces, namespace)
}

// excludes takes a kind by any of the names that kubectl does.
func (o Options) excludes(r cluster.Resource) bool {
	return slices.ContainsFunc(o.ExcludeKinds, func(text string) bool {
		name, group, qualified := strings.Cut(strings.ToLower(text), ".")
		kind := strings.ToLower(r.Kind)
		return (!qualified || group == r.Group) &&
			(name == kind || name == r.Plural || r.Plural == "" && name == kind+"s" || slices.Contains(r.ShortNames, name))
	})
}
