package audit

import (
	"slices"
	"strings"
	"time"

	"github.com/releaseproof/releaseproof/internal/allow"
	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
)

// target is a release as it applies to one cluster, with all that controllers deliver there for it.
type target struct {
	options Options
	// approved holds every object that belongs there, and trusted those that can be compared. The
	// rest are live objects that a controller lists.
	approved, trusted *drift.Approved
	inScope           []manifest.Object
	// expected objects may exist, and are not examined.
	expected map[manifest.ID]bool
	// owned are the namespaces that the release has a controller create.
	owned []string
	// rivals must be absent.
	rivals []manifest.Object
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
	t := &target{
		options: options, charts: content.Charts, comparer: &drift.Comparer{}, expected: map[manifest.ID]bool{},
		approved: drift.NewApproved(nil), trusted: drift.NewApproved(nil),
	}
	now := view.ObservedAt
	if now.IsZero() {
		now = time.Now()
	}
	t.allow, t.expired = options.Allow.Split(now)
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
	t.adopt(view, objects, nil)
	if options.Rival != nil {
		rivals, _ := Place(view, options.Rival.Objects, options.Namespace)
		t.rivals = slices.DeleteFunc(rivals, func(o manifest.Object) bool { return !t.covers(view, o) })
	}
	return t, nil
}

// adopt adds the objects that the target does not hold yet, and returns those that are in scope.
func (t *target) adopt(view *cluster.View, trusted, listed []manifest.Object) []manifest.Object {
	before := len(t.inScope)
	all, compared := slices.Clone(t.approved.Objects), slices.Clone(t.trusted.Objects)
	seen := map[manifest.ID]bool{}
	for i, o := range slices.Concat(trusted, listed) {
		id := o.ID()
		if id.Name != "" && (seen[id] || t.approved.Get(id) != nil) {
			continue
		}
		if seen[id], all = true, append(all, o); i < len(trusted) {
			compared = append(compared, o)
		}
		if t.covers(view, o) {
			t.inScope, t.compared = append(t.inScope, o), append(t.compared, comparison{})
		}
	}
	if t.approved = drift.NewApproved(all); len(compared) == len(all) {
		t.trusted = t.approved
	} else {
		t.trusted = drift.NewApproved(compared)
	}
	t.askedFor = askedFor(t.approved)
	return t.inScope[before:]
}

func (t *target) isTrusted(id manifest.ID) bool { return t.trusted.Get(id) != nil }

func (t *target) covers(view *cluster.View, o manifest.Object) bool {
	namespace := o.Namespace()
	if o.Is("", "Namespace") {
		namespace = o.Name()
	}
	return t.options.coversNamespace(namespace) && !t.options.Excludes(resourceOf(view, o.GVK()))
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

// Excludes reports whether a kind is left out. It takes a kind by any of the names that kubectl does.
func (o Options) Excludes(r cluster.Resource) bool {
	return slices.ContainsFunc(o.ExcludeKinds, func(text string) bool {
		name, group, qualified := strings.Cut(strings.ToLower(text), ".")
		kind := strings.ToLower(r.Kind)
		return (!qualified || group == r.Group) &&
			(name == kind || name == r.Plural || r.Plural == "" && name == kind+"s" || slices.Contains(r.ShortNames, name))
	})
}
