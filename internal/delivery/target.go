package delivery

import (
	"cmp"
	"slices"

	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// Target is something that a controller delivers to one cluster.
type Target struct {
	From report.Object
	// Remote is nil for the controller's own cluster.
	Remote *Remote
	// Namespace places objects that name none. CreatesNamespace says that the controller makes it.
	Namespace        string
	CreatesNamespace bool
	// Render is the approved content, where that is known.
	Render *Render
	Helm   *HelmRelease
	// Listed is what the controller says that it has applied, and Hooks what it only runs.
	Listed, Hooks []report.Object
	// Labels and Annotations are what the release tells the controller to put on each object.
	Labels, Annotations map[string]string
	Ignores             []Ignore
}

// Delivered is a target as its cluster shows it.
type Delivered struct {
	Target
	Findings []report.Finding
	Limits   []string
	// Content gets the full audit. Live objects have nothing to be compared with.
	Content []manifest.Document
	Live    []manifest.Object
	// Expected objects may exist, and are not examined.
	Expected []manifest.ID
	// Known is false where what the target holds could not be told.
	Known bool
}

// sharedNamespaces exist before any release does, whatever a controller is told to create.
var sharedNamespaces = []string{"", "default", "kube-system", "kube-public", "kube-node-lease"}

// OwnsNamespace reports whether anything else in the target's namespace is unexpected.
func (d Delivered) OwnsNamespace() bool {
	return d.Known && d.CreatesNamespace && !slices.Contains(sharedNamespaces, d.Namespace) &&
		(d.Remote != nil || d.Namespace != d.From.Namespace)
}

// Resolve finds a target's objects in the view of its cluster.
func (t Target) Resolve(view *cluster.View) Delivered {
	d := Delivered{Target: t, Known: t.Render != nil || len(t.Listed) > 0}
	if t.Helm != nil {
		d.resolveHelm(view)
	}
	if t.Render != nil {
		d.Content = slices.Clone(t.Render.Content.Objects)
	}
	for i := range d.Content {
		for field, extra := range map[string]map[string]string{"labels": t.Labels, "annotations": t.Annotations} {
			for key, value := range extra {
				d.Content[i].Object = d.Content[i].With(value, "metadata", field, key)
			}
		}
	}
	for _, hook := range t.Hooks {
		d.Expected = append(d.Expected, IDOf(hook))
	}
	if t.Render == nil {
		d.resolveListed(view)
	}
	return d
}

func (d *Delivered) resolveListed(view *cluster.View) {
	for _, ref := range d.Listed {
		id := IDOf(ref)
		want := cluster.Named(cluster.Kind{Group: id.Group, Kind: id.Kind}, id.Namespace, id.Name)
		// With nothing to compare it with, a Secret's data is better left unread.
		want.MetadataOnly = id.Group == "" && id.Kind == "Secret"
		if id.Name == "" {
			continue
		}
		switch found, err := view.Find(want); {
		case err != nil:
			d.Expected, d.Findings = append(d.Expected, id), append(d.Findings, unreadFor(d.From, err))
		case len(found) == 0:
			d.Findings = append(d.Findings, finding(report.Fail, report.TypeMissing, ref, "is missing, though %s lists it", d.From))
		case want.MetadataOnly:
			d.Expected = append(d.Expected, id)
		default:
			d.Live = append(d.Live, found[0])
		}
	}
}

// NotCompared warns where a target holds objects that nothing approved describes.
func (d Delivered) NotCompared(isCompared func(manifest.ID) bool) []report.Finding {
	if d.Render != nil || d.Helm != nil ||
		len(d.Listed) > 0 && !slices.ContainsFunc(d.Listed, func(ref report.Object) bool { return !isCompared(IDOf(ref)) }) {
		return nil
	}
	f := finding(report.Warn, TypeNotCompared, d.From, "the content that it delivers was not compared, so an edit there would go unseen")
	f.Next = "supply its trusted render with --rendered NAME=RELEASE, where NAME is this object's name"
	return []report.Finding{f}
}

// IDOf returns the identity of an object that a report names.
func IDOf(ref report.Object) manifest.ID {
	kind := manifest.Object{"apiVersion": ref.APIVersion}.GVK()
	return manifest.ID{Group: kind.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// listedAs reads an entry of a controller's list that has a field for each part of an identity.
func listedAs(entry manifest.Object) report.Object {
	kind := cluster.Kind{Group: entry.Str("group"), Version: cmp.Or(entry.Str("version"), "v1")}
	return report.Object{
		APIVersion: kind.GroupVersion().String(), Kind: entry.Str("kind"), Namespace: entry.Str("namespace"), Name: entry.Str("name"),
	}
}
